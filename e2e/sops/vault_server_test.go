package sops_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/process"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

const (
	vaultHost = "vault.test"
	vaultKey  = "https://" + vaultHost + "/v1/transit/keys/k"
)

// vault is a real Vault, which the network serves as vaultHost. Its root token
// is the process's own. The token "tenant" may decrypt, and the refused one may not.
type vault struct {
	t       *testing.T
	address string
}

func startVault(t *testing.T, n *network) *vault {
	t.Helper()
	program := sandboxtest.Tool(t, "vault")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	v := &vault{t, listener.Addr().String()}
	check(t, listener.Close())
	cmd := exec.Command(program, "server", "-dev", "-dev-no-store-token", "-dev-root-token-id="+own, "-dev-listen-address="+v.address)
	cmd.Env = append([]string{"HOME=" + t.TempDir()}, n.env...)
	server, err := process.Start(cmd)
	check(t, err)
	t.Cleanup(server.Kill)
	sandboxtest.Eventually(t, "Vault to start", func() error { return v.try("sys/mounts/transit", `{"type": "transit"}`) })
	v.write("transit/keys/k", `{}`)
	v.write("sys/policies/acl/decrypt", `{"policy": "path \"transit/decrypt/k\" {capabilities = [\"update\"]}"}`)
	v.write("auth/token/create", `{"id": "tenant", "policies": ["decrypt"]}`)
	v.write("auth/token/create", `{"id": "`+refused+`", "policies": ["default"]}`)
	n.handle(vaultHost, v.handler())
	return v
}

func (v *vault) handler() http.Handler {
	return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: v.address})
}

func (v *vault) write(path, body string) {
	v.t.Helper()
	check(v.t, v.try(path, body))
}

func (v *vault) try(path, body string) error {
	request, err := http.NewRequestWithContext(v.t.Context(), http.MethodPost, "http://"+v.address+"/v1/"+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("X-Vault-Token", own)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s: %s", path, response.Status)
	}
	return nil
}
