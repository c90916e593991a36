package sops

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	agearmor "filippo.io/age/armor"
	"github.com/ProtonMail/go-crypto/openpgp"
	pgparmor "github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/getsops/sops/v3/shamir"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

// maxDataKey bounds a wrapped key's plaintext, which PGP may have compressed.
const maxDataKey = 1 << 10

// Keyring holds private keys. The zero value has none.
type Keyring struct {
	age []age.Identity
	pgp openpgp.EntityList
	// ambient is set until the user's own keys have been looked for.
	ambient bool
	// unwrapped remembers data keys, since a render may read a file several times.
	unwrapped map[string][]byte
}

// NewKeyring parses age, SSH and armored PGP private keys. With ambient, it
// also has the age keys that sops itself would find.
func NewKeyring(keys map[string][]byte, ambient bool) (*Keyring, error) {
	k := &Keyring{ambient: ambient}
	var unusable error
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		if err := k.add(keys[name]); err != nil {
			unusable = fmt.Errorf("the decryption key %s: %w", name, err)
			// Beside its keys, a Secret may hold a public key or a cloud's credentials.
			if !errors.Is(err, errNotAKey) || strings.HasSuffix(name, ".agekey") {
				return nil, unusable
			}
		}
	}
	if unusable != nil && len(k.age)+len(k.pgp) == 0 {
		return nil, unusable
	}
	return k, nil
}

var errNotAKey = errors.New("it is neither an age key (AGE-SECRET-KEY-1...) nor an armored PGP private key")

// add returns none of the parsers' errors, which may quote the key.
func (k *Keyring) add(data []byte) error {
	text, _ := decode.Text(data)
	switch {
	case bytes.Contains(text, []byte("BEGIN PGP PRIVATE KEY")):
		entities, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(text))
		if err != nil {
			return errors.New("the PGP key is damaged; export it again with gpg --export-secret-keys --armor")
		}
		if slices.ContainsFunc(entities.DecryptionKeys(), func(key openpgp.Key) bool { return key.PrivateKey.Encrypted }) {
			return errors.New("the PGP key has a passphrase; export a copy that has none")
		}
		k.pgp = append(k.pgp, entities...)
	case bytes.Contains(text, []byte("PRIVATE KEY-----")):
		identity, err := agessh.ParseIdentity(text)
		if err != nil {
			return errors.New("the SSH key must be an Ed25519 or RSA key with no passphrase")
		}
		k.age = append(k.age, identity)
	default:
		identities, err := age.ParseIdentities(strings.NewReader(trimLines(string(text))))
		if err != nil {
			return errNotAKey
		}
		k.age = append(k.age, identities...)
	}
	return nil
}

func trimLines(text string) string {
	var trimmed strings.Builder
	for line := range strings.Lines(text) {
		trimmed.WriteString(strings.TrimSpace(line) + "\n")
	}
	return trimmed.String()
}

// addAmbient runs when the first encrypted file is met, so that a bad key troubles no other source.
func (k *Keyring) addAmbient() error {
	if !k.ambient {
		return nil
	}
	k.ambient = false
	if key := os.Getenv("SOPS_AGE_KEY"); key != "" {
		if err := k.add([]byte(key)); err != nil {
			return fmt.Errorf("SOPS_AGE_KEY: %w", err)
		}
	}
	userConfig, _ := os.UserConfigDir()
	usual := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), userConfig), "sops", "age", "keys.txt")
	for _, file := range []string{os.Getenv("SOPS_AGE_KEY_FILE"), usual} {
		data, err := os.ReadFile(file)
		if file == "" || file == usual && err != nil {
			continue
		}
		if err == nil {
			err = k.add(data)
		}
		if err != nil {
			return fmt.Errorf("the decryption key %s: %w", file, err)
		}
	}
	return nil
}

// dataKey returns the key that a file's values are encrypted with, or nil if the keyring cannot get it.
func (k *Keyring) dataKey(m *metadata) ([]byte, error) {
	if err := k.addAmbient(); err != nil {
		return nil, err
	}
	groups := m.KeyGroups
	if len(groups) == 0 {
		groups = []keyGroup{m.keyGroup}
	}
	var shares [][]byte
	for _, group := range groups {
		if share := k.share(group); share != nil {
			shares = append(shares, share)
		}
	}
	switch {
	case len(shares) < max(1, cmp.Or(m.ShamirThreshold, len(groups))):
		return nil, nil
	case len(groups) == 1:
		return shares[0], nil
	}
	return shamir.Combine(shares)
}

func (k *Keyring) share(group keyGroup) []byte {
	for _, wrapped := range slices.Concat(group.Age, group.PGP) {
		key, tried := k.unwrapped[wrapped.Enc]
		if !tried {
			if k.unwrapped == nil {
				k.unwrapped = map[string][]byte{}
			}
			key = k.unwrap(wrapped.Enc)
			k.unwrapped[wrapped.Enc] = key
		}
		if key != nil {
			return key
		}
	}
	return nil
}

func (k *Keyring) unwrap(armored string) []byte {
	plaintext, err := k.decrypt(armored)
	if err != nil {
		return nil
	}
	key, err := io.ReadAll(io.LimitReader(plaintext, maxDataKey))
	if err != nil {
		return nil
	}
	return key
}

func (k *Keyring) decrypt(armored string) (io.Reader, error) {
	if !strings.Contains(armored, "BEGIN PGP MESSAGE") {
		return age.Decrypt(agearmor.NewReader(strings.NewReader(armored)), k.age...)
	}
	block, err := pgparmor.Decode(strings.NewReader(armored))
	if err != nil {
		return nil, err
	}
	message, err := openpgp.ReadMessage(block.Body, k.pgp, nil, nil)
	if err != nil {
		return nil, err
	}
	return message.UnverifiedBody, nil
}
