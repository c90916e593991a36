package sops_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/pki"
)

// own marks every credential that belongs to the process, and not to a decryption Secret.
const own = "process-own"

// network is all that a program under test can reach beyond loopback: a proxy
// that answers for every host itself, and forwards nothing. It is also the
// instance metadata of each cloud. It records every request.
type network struct {
	t *testing.T
	// env points a program at the network. It has no credentials.
	env []string
	// url is the address for plain http.
	url string

	mu       sync.Mutex
	hosts    map[string]http.Handler
	requests []string
}

func newNetwork(t *testing.T) *network {
	t.Helper()
	n := &network{t: t, hosts: cloudHosts()}
	ca := pki.NewCA("network")
	secure := httptest.NewUnstartedServer(n)
	secure.TLS = &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		return &tls.Config{Certificates: []tls.Certificate{ca.Issue(hello.ServerName, hello.ServerName).TLS()}, ClientAuth: tls.RequestClientCert}, nil
	}}
	secure.StartTLS()
	t.Cleanup(secure.Close)
	plain := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			tunnel(w, secure.Listener.Addr().String())
		} else {
			n.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(plain.Close)
	n.url = plain.URL
	n.hosts["127.0.0.1"] = http.HandlerFunc(instanceMetadata)
	n.env = []string{
		"HTTPS_PROXY=" + n.url, "HTTP_PROXY=" + n.url,
		"SSL_CERT_FILE=" + filepath.Join(clitest.Files(t, map[string]string{"ca.pem": string(ca.Cert)}), "ca.pem"),
		"AWS_EC2_METADATA_SERVICE_ENDPOINT=" + n.url, "GCE_METADATA_HOST=" + plain.Listener.Addr().String(),
		"IDENTITY_ENDPOINT=" + n.url + "/azure", "IDENTITY_HEADER=header",
	}
	return n
}

// tunnel joins a proxy's client to a server on loopback.
func tunnel(w http.ResponseWriter, address string) {
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	_, _ = io.Copy(client, server)
}

func (n *network) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	dump, _ := httputil.DumpRequest(r, true)
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		dump = fmt.Appendf(dump, "\nclient certificate: %s", r.TLS.PeerCertificates[0].Subject)
	}
	host, _, _ := strings.Cut(r.Host, ":")
	n.mu.Lock()
	n.requests = append(n.requests, string(dump))
	handler, known := n.hosts[host]
	n.mu.Unlock()
	if !known {
		http.Error(w, "a page that is none of the caller's business", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	handler.ServeHTTP(w, r)
}

func (n *network) handle(host string, handler http.Handler) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.hosts[host] = handler
}

// takeRequests returns the requests since it was last called.
func (n *network) takeRequests() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	requests := n.requests
	n.requests = nil
	return requests
}

func (n *network) wantNoRequests(t *testing.T) {
	t.Helper()
	if requests := n.takeRequests(); len(requests) > 0 {
		t.Errorf("want no request, got:\n%s", strings.Join(requests, "\n"))
	}
}

// wantGivenOnly checks that no request since the last check had the process's identity or asked for the instance's.
func (n *network) wantGivenOnly(t *testing.T) []string {
	t.Helper()
	requests := n.takeRequests()
	for _, request := range requests {
		if strings.Contains(request, own) || strings.Contains(request, "Host: 127.0.0.1") {
			t.Errorf("this request uses the process's own identity:\n%s", request)
		}
	}
	return requests
}

// ownEnv is env with the process's own credentials for every key service.
func (n *network) ownEnv(more ...string) []string {
	return slices.Concat(n.env, []string{
		"AWS_ACCESS_KEY_ID=" + own, "AWS_SECRET_ACCESS_KEY=secret", "GOOGLE_OAUTH_ACCESS_TOKEN=" + own,
		"AZURE_TENANT_ID=tenant-id", "AZURE_CLIENT_ID=" + own, "AZURE_CLIENT_SECRET=secret",
		"VAULT_TOKEN=" + own, "VAULT_ADDR=https://" + vaultHost,
	}, more)
}

// encrypt has the stock sops encrypt the data of the test's Secret by a creation rule.
func (n *network) encrypt(rule string) string {
	n.t.Helper()
	args := withRule(n.t, "encrypted_regex: ^stringData$, "+rule)
	encrypted := stockSOPS(n.t, n.ownEnv("SOPS_GCP_KMS_CLIENT_TYPE=rest"), "s.yaml", secret, args...)
	n.takeRequests()
	return encrypted
}
