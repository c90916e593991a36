package keyring

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/getsops/sops/v3/hcvault"
	"github.com/getsops/sops/v3/keyservice"
	vault "github.com/hashicorp/vault/api"
)

func (k *Keyring) vaultCall(named *keyservice.VaultKey, ciphertext string) serviceCall {
	key := &hcvault.MasterKey{VaultAddress: named.VaultAddress, EnginePath: named.EnginePath, KeyName: named.KeyName, EncryptedKey: ciphertext}
	return serviceCall{
		masterKey: "the Vault key " + key.ToString(), credentials: vaultTokenName, describe: describeVaultError,
		withGiven:   func(ctx context.Context) ([]byte, error) { return k.decryptWithVaultToken(ctx, key) },
		withAmbient: func(ctx context.Context) ([]byte, error) { return decryptWithAmbientVaultToken(ctx, key) },
	}
}

func (k *Keyring) decryptWithVaultToken(ctx context.Context, key *hcvault.MasterKey) ([]byte, error) {
	token := strings.TrimSpace(string(k.credentials[vaultTokenName]))
	if token == "" {
		return nil, fmt.Errorf("%s is empty; put a token in it", vaultTokenName)
	}
	k.scrubber.Add(token)
	if address, given := k.credentials[vaultAddressName]; given && !sameAddress(string(address), key.VaultAddress) {
		return nil, fmt.Errorf("the token was not sent, because %s names another address", vaultAddressName)
	}
	endpoint, err := vaultEndpoint(key)
	if err != nil {
		return nil, err
	}
	hcvault.Token(token).ApplyToMasterKey(key)
	hcvault.NewHTTPClient(isolatedVaultClient(endpoint, token)).ApplyToMasterKey(key)
	return key.DecryptContext(ctx)
}

// isolatedVaultClient sends each request to the endpoint, with the token and no
// other credentials. Vault's own client always reads the VAULT_* variables,
// which may add headers, a namespace, a client certificate or an agent's address.
func isolatedVaultClient(endpoint *url.URL, token string) *http.Client {
	return &http.Client{
		CheckRedirect: httpsClient.CheckRedirect,
		Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
			request = request.Clone(request.Context())
			request.URL, request.Host = endpoint, endpoint.Host
			request.Header = http.Header{vault.AuthHeaderName: {token}, vault.RequestHeaderName: {"true"}}
			response, err := http.DefaultTransport.RoundTrip(request)
			if err == nil && response.StatusCode/100 == 3 {
				response.Body.Close()
				return nil, errors.New("it answered with a redirect, which is not followed; name the active Vault server")
			}
			return response, err
		}),
	}
}

// decryptWithAmbientVaultToken sends the user's token only to an address that
// the user has named. Whoever wrote the file could otherwise collect the token.
func decryptWithAmbientVaultToken(ctx context.Context, key *hcvault.MasterKey) ([]byte, error) {
	home, _ := os.UserHomeDir()
	if os.Getenv(vault.EnvVaultToken) == "" && !fileExists(filepath.Join(home, ".vault-token")) {
		return nil, errNoKey
	}
	// The library enforces the allowlist.
	if os.Getenv(hcvault.SopsHCVaultAllowlist) == "" && !sameAddress(os.Getenv(vault.EnvVaultAddress), key.VaultAddress) {
		return nil, fmt.Errorf("your token was not sent; if you trust this address, put it in %s or %s", vault.EnvVaultAddress, hcvault.SopsHCVaultAllowlist)
	}
	if _, err := vaultEndpoint(key); err != nil {
		return nil, err
	}
	return key.DecryptContext(ctx)
}

// vaultEndpoint returns the URL that decrypts with a key. The parts come from
// the file, so they must not lead to a local socket or to another of Vault's APIs.
func vaultEndpoint(key *hcvault.MasterKey) (*url.URL, error) {
	endpoint, err := url.Parse(key.VaultAddress)
	if err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" || endpoint.Host == "" {
		return nil, errors.New("its address must start with https:// or http://")
	}
	endpoint.Path = strings.Join([]string{strings.TrimRight(endpoint.Path, "/"), "v1", strings.Trim(key.EnginePath, "/"), "decrypt", key.KeyName}, "/")
	if slices.Contains(strings.Split(endpoint.Path, "/"), "..") {
		return nil, errors.New(`its path must not contain ".."`)
	}
	return &url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host, Path: endpoint.Path}, nil
}

func sameAddress(a, b string) bool {
	return strings.EqualFold(strings.TrimRight(strings.TrimSpace(a), "/"), strings.TrimRight(b, "/"))
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func describeVaultError(err error) string {
	if response, ok := errors.AsType[*vault.ResponseError](err); ok {
		if response.RawError { // not an answer of Vault's
			return refusal(response.StatusCode, "")
		}
		return refusal(response.StatusCode, strings.Join(strings.Fields(strings.Join(response.Errors, "; ")), " "))
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return "its answer is not one of Vault's; check the address"
	}
	return describeError(err)
}
