// Package keyring gets the data keys of SOPS files, through SOPS's own library.
// A data key encrypts a file's values. The file holds the data key encrypted to
// each of its master keys: age, PGP, Vault, or a cloud's key service.
//
// When the library is given no credentials, it looks for the process's own. So
// a Keyring with no right to those never calls the library without credentials.
package keyring

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/getsops/sops/v3/logging"
	"sigs.k8s.io/yaml"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/redact"
)

// The library's loggers write to standard error.
func init() {
	for _, logger := range logging.Loggers {
		logger.SetOutput(io.Discard)
	}
}

// The names of the key services' credentials. All but vaultAddressName are those of Flux's decryption Secret.
const (
	vaultTokenName   = "sops.vault-token"
	vaultAddressName = "sops.vault-address"
	awsName          = "sops.aws-kms"
	azureName        = "sops.azure-kv"
	gcpName          = "sops.gcp-kms"
)

var credentialNames = []string{vaultTokenName, vaultAddressName, awsName, azureName, gcpName}

// Keyring holds the keys and credentials of one render. The zero value has
// none. It is not safe for concurrent use.
type Keyring struct {
	// Offline asks no key service.
	Offline bool

	// ctx is the render's. The library passes no context to a key service.
	ctx context.Context
	// ambient allows the process's own keys and credentials.
	ambient bool

	privateKeys privateKeys
	// loadedAmbient is set once the user's own age keys have been added to privateKeys.
	loadedAmbient bool
	// credentials are parsed only when a file needs them, so that bad ones do not stop the other files.
	credentials map[string][]byte
	// scrubber knows the secret parts of the credentials, which a service's error may repeat.
	scrubber redact.Scrubber

	// timeout bounds one call to a key service.
	timeout time.Duration
	// results holds the outcome of each decryption, since a render reads a file several times.
	results map[encryptedKey]result
	// failures are by the name of the master key.
	failures map[string]failure
	warnings []string
}

// New returns a Keyring for one render. The given files are age, SSH or armored
// PGP private keys, under any names, and credentials under Flux's names. With
// ambient, the Keyring may also use the process's own keys and credentials.
func New(ctx context.Context, files map[string][]byte, ambient bool) (*Keyring, error) {
	k := &Keyring{
		ctx: ctx, ambient: ambient, timeout: serviceTimeout,
		credentials: map[string][]byte{}, results: map[encryptedKey]result{}, failures: map[string]failure{},
	}
	var unrecognized error
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text, err := decode.Text(files[name])
		isText := err == nil
		if isText {
			err = k.add(filepath.Base(name), text)
		}
		if err == nil {
			continue
		}
		err = decode.InFile("the decryption key "+name, err)
		// Beside its keys, a Secret may hold other files, such as a public key.
		if isText && !errors.Is(err, errNotAKey) || mustBeUsable(name, files[name]) {
			return nil, err
		}
		unrecognized = err
	}
	if unrecognized != nil && k.privateKeys.isEmpty() && len(k.credentials) == 0 {
		return nil, unrecognized
	}
	return k, nil
}

// mustBeUsable reports whether a file that holds no usable key was meant to hold one.
func mustBeUsable(name string, data []byte) bool {
	// The zero bytes are those of UTF-16 or UTF-32.
	content := strings.ReplaceAll(string(data), "\x00", "")
	return strings.HasSuffix(name, ".agekey") || slices.Contains(credentialNames, filepath.Base(name)) || strings.Contains(content, "PRIVATE KEY")
}

func (k *Keyring) add(name string, text []byte) error {
	switch {
	case !slices.Contains(credentialNames, name):
		return k.privateKeys.add(text)
	case k.credentials[name] != nil:
		return fmt.Errorf("another file is named %s too; give only one", name)
	}
	// The copy is never nil, so an empty file still counts as given.
	k.credentials[name] = append([]byte{}, text...)
	return nil
}

// IsEmpty reports whether the Keyring has no private key, and was given no credentials.
func (k *Keyring) IsEmpty() (bool, error) {
	err := k.loadAmbientAgeKeys()
	return k.privateKeys.isEmpty() && len(k.credentials) == 0, err
}

// Warnings say why the process's own credentials did not get a data key.
func (k *Keyring) Warnings() []string { return k.warnings }

// parseCredentials reads a file of credentials, in YAML or JSON, into the fields of a struct.
func (k *Keyring) parseCredentials(name string, fields any) error {
	// Unlike the YAML library's errors, those of decode quote no value.
	if _, err := decode.Helm.Documents(k.credentials[name]); err != nil {
		return decode.InFile(name, err)
	}
	if yaml.Unmarshal(k.credentials[name], fields) != nil {
		return fmt.Errorf("%s: it is not a map of the expected fields", name)
	}
	return nil
}
