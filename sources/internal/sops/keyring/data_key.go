package keyring

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/keyservice"
	"google.golang.org/grpc"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

const (
	// serviceTimeout bounds one call to a key service, with its sign-in and retries.
	serviceTimeout = 15 * time.Second
	// maxTimeouts bounds the time that all the failed calls of a render may take, in units of the timeout.
	maxTimeouts = 4
)

// errNoKey says that the Keyring has no key or credentials for a master key.
var errNoKey = errors.New("there is no key")

// DataKey returns the key that a file's values are encrypted with, or nil if
// the Keyring has no key for the file.
//
// If a key service fails with credentials that were given, that is an error. If
// it fails with the process's own, that is a warning: those are often meant for
// something else, and a plan must still work without a key.
func (k *Keyring) DataKey(metadata sops.Metadata) ([]byte, error) {
	if empty, err := k.IsEmpty(); err != nil || empty && !k.ambient {
		return nil, err
	}
	// SOPS needs every group when it encrypts with no threshold, but does not check that when it decrypts.
	metadata.ShamirThreshold = cmp.Or(metadata.ShamirThreshold, len(metadata.KeyGroups))
	client := &keyClient{keyring: k}
	dataKey, err := metadata.GetDataKeyWithKeyServices([]keyservice.KeyServiceClient{client}, sops.DefaultDecryptionOrder)
	if err == nil {
		return dataKey, nil
	}
	var errs []error
	for _, failed := range client.failed {
		if failed.given {
			errs = append(errs, failed)
		} else if warning := failed.Error(); !slices.Contains(k.warnings, warning) {
			k.warnings = append(k.warnings, warning)
		}
	}
	return nil, cmp.Or(k.ctx.Err(), errlist.Join(errs...))
}

// keyClient decrypts one file's data key for the library, which picks the master keys and combines the key groups.
type keyClient struct {
	keyring *Keyring
	failed  []*serviceError
}

func (c *keyClient) Decrypt(_ context.Context, request *keyservice.DecryptRequest, _ ...grpc.CallOption) (*keyservice.DecryptResponse, error) {
	plaintext, err := c.keyring.decryptOnce(request.Key, request.Ciphertext)
	if failed, ok := errors.AsType[*serviceError](err); ok {
		c.failed = append(c.failed, failed)
	}
	return &keyservice.DecryptResponse{Plaintext: plaintext}, err
}

func (*keyClient) Encrypt(context.Context, *keyservice.EncryptRequest, ...grpc.CallOption) (*keyservice.EncryptResponse, error) {
	return nil, errors.ErrUnsupported
}

// encryptedKey is a data key, or a share of one, as encrypted to a master key.
type encryptedKey struct{ masterKey, ciphertext string }

type result struct {
	plaintext []byte
	err       error
}

func (k *Keyring) decryptOnce(key *keyservice.Key, ciphertext []byte) ([]byte, error) {
	id := encryptedKey{key.String(), string(ciphertext)}
	r, known := k.results[id]
	if !known {
		r.plaintext, r.err = k.decrypt(key, ciphertext)
		k.results[id] = r
	}
	return r.plaintext, r.err
}

func (k *Keyring) decrypt(key *keyservice.Key, ciphertext []byte) ([]byte, error) {
	if k.Offline && key.GetAgeKey() == nil && key.GetPgpKey() == nil {
		return nil, errNoKey
	}
	switch key := key.KeyType.(type) {
	case *keyservice.Key_AgeKey:
		return k.privateKeys.decryptAge(ciphertext)
	case *keyservice.Key_PgpKey:
		return k.privateKeys.decryptPGP(ciphertext)
	case *keyservice.Key_VaultKey:
		return k.ask(k.vaultCall(key.VaultKey, string(ciphertext)))
	case *keyservice.Key_KmsKey:
		return k.ask(k.awsCall(key.KmsKey, string(ciphertext)))
	case *keyservice.Key_GcpKmsKey:
		return k.ask(k.gcpCall(key.GcpKmsKey, string(ciphertext)))
	case *keyservice.Key_AzureKeyvaultKey:
		return k.ask(k.azureCall(key.AzureKeyvaultKey, string(ciphertext)))
	}
	return nil, errNoKey
}
