package sops_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"path/filepath"

	"strings"
	"sync"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

// service is a key service, and the way to give credentials for it.
type service struct {
	name, key string
	// rule is the creation rule for the key.
	rule string
	// file and format are the name and content of the credentials of an identity.
	file, format string
	// sent is what the key service receives from an identity.
	sent string
}

func (s service) credentials(identity string) map[string]string {
	return map[string]string{s.file: fmt.Sprintf(s.format, identity)}
}

var rsaKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

func rsaKeyPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(rsaKey())}))
}

var (
	vaultService = service{"vault", vaultKey, "hc_vault_transit_uri: '" + vaultKey + "'", "sops.vault-token", "%s\n", "X-Vault-Token: %s"}
	awsService   = service{"aws", awsKey, "kms: '" + awsKey + "'", "sops.aws-kms",
		"aws_access_key_id: %s\naws_secret_access_key: secret\naws_session_token: hunter2-session\n", "Credential=%s/"}
	gcpService = service{"gcp", gcpKey, "gcp_kms: " + gcpKey, "sops.gcp-kms",
		`{"type": "service_account", "client_email": "%s", "private_key": ` + fmt.Sprintf("%q}", rsaKeyPEM()), "Bearer %s"}
	azureService = service{"azure", azureKey, "azure_keyvault: '" + azureKey + "'", "sops.azure-kv",
		"tenantId: tenant-id\nclientId: %s\nclientSecret: hunter2-secret\n", "Bearer %s"}

	clouds   = []service{awsService, gcpService, azureService}
	services = append([]service{vaultService}, clouds...)
)

// wantDecryptedOnceBy checks that just one request reached the key service, and that it was the identity's.
func (s service) wantDecryptedOnceBy(t *testing.T, identity string, requests []string) {
	t.Helper()
	var decrypts []string
	for _, request := range requests {
		// Azure's SDK first sends a request with no token, to learn where to sign in.
		if strings.Contains(strings.ToLower(request), "decrypt") && strings.Contains(request, fmt.Sprintf(s.sent, "")[:7]) {
			decrypts = append(decrypts, request)
		}
	}
	if len(decrypts) != 1 || !strings.Contains(decrypts[0], fmt.Sprintf(s.sent, identity)) {
		t.Errorf("want one request to decrypt, by %s, in:\n%s", identity, strings.Join(requests, "\n"))
	}
}

func TestEachKeyService(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	startVault(t, n)
	for _, s := range services {
		files := map[string]string{"s.yaml": n.encrypt(s.rule)}
		t.Run(s.name+" with given credentials", func(t *testing.T) {
			wantDecrypted(t, render(t, n.ownEnv(), files, s.credentials("tenant")))
			s.wantDecryptedOnceBy(t, "tenant", n.wantGivenOnly(t))
		})
		t.Run(s.name+" with the user's own", func(t *testing.T) {
			wantDecrypted(t, render(t, n.ownEnv(), files, nil))
			s.wantDecryptedOnceBy(t, own, n.takeRequests())
		})
		t.Run(s.name+" with none", func(t *testing.T) {
			wantPlaceholder(t, render(t, n.env, files, nil), "no key decrypts this")
			n.wantNoRequests(t)
		})
		t.Run(s.name+" without --decrypt", func(t *testing.T) {
			wantPlaceholder(t, clitest.Command{Env: n.ownEnv()}.Run(t, "render", clitest.Files(t, files), "-o", "json"))
			n.wantNoRequests(t)
		})
		t.Run(s.name+" refuses given credentials", func(t *testing.T) {
			result := clitest.Want(t, render(t, n.ownEnv(), files, s.credentials(refused)), 1, "s.yaml: cannot decrypt with", s.key, "it answered 40", "check that the credentials")
			if result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 || strings.Contains(result.Stderr, "hunter2") {
				t.Errorf("want one line with no credentials in it, got %s", result)
			}
			s.wantDecryptedOnceBy(t, refused, n.wantGivenOnly(t))
		})
		t.Run(s.name+" refuses the user's own", func(t *testing.T) {
			env := n.ownEnv("VAULT_TOKEN="+refused, "AWS_ACCESS_KEY_ID="+refused, "GOOGLE_OAUTH_ACCESS_TOKEN="+refused, "AZURE_CLIENT_ID="+refused)
			wantPlaceholder(t, render(t, env, files, nil), "Warning: SOPS: cannot decrypt with", s.key, "it answered 40")
			s.wantDecryptedOnceBy(t, refused, n.takeRequests())
		})
	}
}

func TestInstanceMetadataIsAskedOnlyWhenAllowed(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	for _, s := range clouds {
		files := map[string]string{"s.yaml": n.encrypt(s.rule)}
		wantPlaceholder(t, render(t, n.env, files, nil))
		n.wantNoRequests(t)
		wantDecrypted(t, render(t, append(n.env, "GITOPSCTL_CLOUD_METADATA=true"), files, nil))
		s.wantDecryptedOnceBy(t, own+"-instance", n.takeRequests())
	}
}

func TestOtherFormsOfCredentials(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, rsaKey().Public(), rsaKey())
	check(t, err)
	pair := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})) + rsaKeyPEM()
	const azOutput = "{\r\n\"appId\": \"tenant\", \"password\": \"secret\", \"tenant\": \"tenant-id\"}\r\n"
	for _, c := range []struct {
		service service
		content string
	}{
		{awsService, `{"aws_access_key_id": "tenant", "aws_secret_access_key": "secret"}`},
		{gcpService, `{"type": "authorized_user", "client_id": "tenant", "client_secret": "secret", "refresh_token": "refresh"}`},
		{azureService, fmt.Sprintf(`{"tenantId": "tenant-id", "clientId": "tenant", "clientCertificate": %q}`, pair)},
		// PowerShell saves the output of az as UTF-16.
		{azureService, "\xff\xfe" + strings.Join(strings.Split(azOutput, ""), "\x00") + "\x00"},
	} {
		wantDecrypted(t, render(t, n.ownEnv(), map[string]string{"s.yaml": n.encrypt(c.service.rule)}, map[string]string{c.service.file: c.content}))
		c.service.wantDecryptedOnceBy(t, "tenant", n.wantGivenOnly(t))
	}
}

func TestARefusedSignInDoesNotQuoteTheAnswer(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	for host, s := range map[string]service{"oauth2.googleapis.com": gcpService, "login.microsoftonline.com": azureService} {
		files := map[string]string{"s.yaml": n.encrypt(s.rule)}
		n.handle(host, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "hunter2", http.StatusUnauthorized) }))
		if result := clitest.Want(t, render(t, n.env, files, s.credentials("tenant")), 1, s.key, "401"); strings.Contains(result.Stderr, "hunter2") {
			t.Errorf("the error quotes the answer: %s", result)
		}
	}
}

func TestAnAWSRoleAndProfileInTheFile(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	encrypted := n.encrypt("key_groups: [{kms: [{arn: '" + awsKey + "', role: 'arn:aws:iam::123456789012:role/r', context: {app: shop}}]}]")
	files := map[string]string{"s.yaml": strings.Replace(encrypted, `aws_profile: ""`, "aws_profile: admin", 1)}
	profiles := clitest.Files(t, map[string]string{"credentials": "[admin]\naws_access_key_id = " + own + "-admin\naws_secret_access_key = secret\n"})
	env := n.ownEnv("AWS_SHARED_CREDENTIALS_FILE=" + filepath.Join(profiles, "credentials"))
	for identity, keys := range map[string]map[string]string{"tenant": awsService.credentials("tenant"), own + "-admin": nil} {
		wantDecrypted(t, render(t, env, files, keys))
		requests := n.takeRequests()
		if len(requests) != 2 {
			t.Fatalf("got the requests %q", requests)
		}
		clitest.WantIn(t, requests[0], "Action=AssumeRole", "Credential="+identity+"/")
		clitest.WantIn(t, requests[1], "Credential=assumed-role/", `"EncryptionContext":{"app":"shop"}`)
	}
}

func TestAFileCannotDrawATokenToItsOwnAddress(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	v := startVault(t, n)
	n.handle("elsewhere.test", v.handler())
	encrypted := n.encrypt(vaultService.rule)
	changed := func(encrypted, old, with string) map[string]string {
		return map[string]string{"s.yaml": strings.Replace(encrypted, old, with, 1)}
	}
	elsewhere := changed(encrypted, vaultHost, "elsewhere.test")
	token := vaultService.credentials("tenant")
	pinned := map[string]string{"sops.vault-token": "tenant", "sops.vault-address": "https://" + vaultHost + "/\n"}

	wantPlaceholder(t, render(t, n.ownEnv(), elsewhere, nil), "https://elsewhere.test", "your token was not sent", "VAULT_ADDR")
	wantPlaceholder(t, render(t, n.ownEnv("SOPS_HC_VAULT_ALLOWLIST=https://"+vaultHost), elsewhere, nil), "does not allow https://elsewhere.test")
	wantPlaceholder(t, render(t, n.ownEnv(), changed(encrypted, "key_name: k", "key_name: ../../sys/seal"), nil), `must not contain ".."`)
	clitest.Want(t, render(t, n.env, elsewhere, pinned), 1, "sops.vault-address names another address")
	clitest.Want(t, render(t, append(n.env, "SOPS_HC_VAULT_ALLOWLIST=https://"+vaultHost), elsewhere, token), 1, "does not allow")
	clitest.Want(t, render(t, n.env, changed(encrypted, "engine_path: transit", "engine_path: .."), token), 1, `must not contain ".."`)
	clitest.Want(t, render(t, n.env, changed(encrypted, "https://"+vaultHost, "unix://"+t.TempDir()+"/socket"), token), 1, "must start with https://")
	n.wantNoRequests(t)
	azure := changed(n.encrypt(azureService.rule), "shop.vault.azure.net", "shop.vault.azure.net.elsewhere.test")
	wantPlaceholder(t, render(t, n.ownEnv(), azure, nil), "the address is not one of Azure's")
	n.wantNoRequests(t)

	wantDecrypted(t, render(t, n.env, map[string]string{"s.yaml": encrypted}, pinned))
	wantDecrypted(t, render(t, n.ownEnv("SOPS_HC_VAULT_ALLOWLIST=https://elsewhere.test"), elsewhere, nil))

	// What an address answers is not shown, and where it redirects to is not asked.
	if result := clitest.Want(t, render(t, n.env, changed(encrypted, vaultHost, "intranet.test"), token), 1, "check the address"); strings.Contains(result.Stderr, "business") {
		t.Errorf("the error quotes the page: %s", result)
	}
	n.handle(vaultHost, http.RedirectHandler("https://elsewhere.test/v1/transit/decrypt/k", http.StatusTemporaryRedirect))
	n.takeRequests()
	clitest.Want(t, render(t, append(n.env, "VAULT_MAX_RETRIES=0"), map[string]string{"s.yaml": encrypted}, pinned), 1, "redirect")
	if requests := n.takeRequests(); len(requests) != 1 {
		t.Errorf("got the requests %q", requests)
	}
}

func TestKeyGroupsAcrossServices(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	startVault(t, n)
	key, recipient := ageKey(t, "sources/testdata/sops/test.agekey")
	groups := fmt.Sprintf("shamir_threshold: 2, key_groups: [{age: [%s]}, {hc_vault: ['%s']}, {kms: [{arn: '%s'}]}]", recipient, vaultKey, awsKey)
	files := map[string]string{"s.yaml": n.encrypt(groups)}
	age, vault, aws := map[string]string{"a.agekey": key}, vaultService.credentials("tenant"), awsService.credentials("tenant")
	together := func(all ...map[string]string) map[string]string {
		keys := map[string]string{}
		for _, some := range all {
			maps.Copy(keys, some)
		}
		return keys
	}
	for _, keys := range []map[string]string{together(age, vault), together(vault, aws), together(age, aws, vaultService.credentials(refused))} {
		wantDecrypted(t, render(t, n.env, files, keys))
	}
	wantPlaceholder(t, render(t, n.env, files, vault))
	clitest.Want(t, render(t, n.env, files, together(age, vaultService.credentials(refused))), 1, "403 Forbidden", "permission denied")

	// Within a group, a private key makes the key services needless.
	either := map[string]string{"s.yaml": n.encrypt(vaultService.rule + ", age: " + recipient)}
	wantDecrypted(t, render(t, n.ownEnv(), either, together(age, vault)))
	n.wantNoRequests(t)
}
