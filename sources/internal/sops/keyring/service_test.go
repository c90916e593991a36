package keyring

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/hcvault"
)

// silentServer accepts requests and never answers. It calls received for each.
func silentServer(t *testing.T, received func()) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		received()
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func withVaultToken(ctx context.Context, t *testing.T, timeout time.Duration) *Keyring {
	t.Helper()
	k, err := New(ctx, map[string][]byte{vaultTokenName: []byte("token")}, false)
	if err != nil {
		t.Fatal(err)
	}
	k.timeout = timeout
	return k
}

// vaultFile is the metadata of a file that is encrypted to each of the named keys.
func vaultFile(address, ciphertext string, names ...string) sops.Metadata {
	var group sops.KeyGroup
	for _, name := range names {
		group = append(group, &hcvault.MasterKey{VaultAddress: address, EnginePath: "transit", KeyName: name, EncryptedKey: ciphertext})
	}
	return sops.Metadata{KeyGroups: []sops.KeyGroup{group}}
}

func TestASilentServiceIsNotAskedForEachFile(t *testing.T) {
	var requests atomic.Int32
	address := silentServer(t, func() { requests.Add(1) })
	k := withVaultToken(t.Context(), t, 100*time.Millisecond)
	for file := range 20 {
		key, err := k.DataKey(vaultFile(address, fmt.Sprint(file), "k"))
		if want := "the Vault key " + address + "/v1/transit/keys/k: it did not answer within 100ms"; key != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %q and %v, want the error %q", key, err, want)
		}
	}
	if requests.Load() > 1 {
		t.Errorf("the service got %d requests", requests.Load())
	}
}

func TestAFileWithManySilentServicesTakesBoundedTime(t *testing.T) {
	var requests atomic.Int32
	address := silentServer(t, func() { requests.Add(1) })
	_, err := withVaultToken(t.Context(), t, 50*time.Millisecond).DataKey(vaultFile(address, "c", strings.Split("abcdefghij", "")...))
	if err == nil || !strings.Contains(err.Error(), "keys/j: it was not asked") || requests.Load() > maxTimeouts {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestCancelingTheRenderEndsACall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	key, err := withVaultToken(ctx, t, time.Hour).DataKey(vaultFile(silentServer(t, cancel), "c", "k"))
	if key != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %q and %v", key, err)
	}
}

func TestAnErrorDoesNotRepeatTheToken(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprintf(`{"errors": ["unknown token %s"]}`, r.Header.Get("X-Vault-Token")), http.StatusForbidden)
	}))
	defer server.Close()
	k := withVaultToken(t.Context(), t, time.Minute)
	k.credentials[vaultTokenName] = []byte("hvs.hunter2hunter2")
	if _, err := k.DataKey(vaultFile(server.URL, "c", "k")); err == nil || !strings.Contains(err.Error(), "unknown token") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
