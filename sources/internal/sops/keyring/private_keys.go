package keyring

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	sopsage "github.com/getsops/sops/v3/age"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

// maxDataKey bounds the size of a decrypted data key, which PGP may have compressed.
const maxDataKey = 1 << 10

var errNotAKey = errors.New("it is neither an age key (AGE-SECRET-KEY-1...) nor an armored PGP private key; " +
	"a key service's credentials must be named " + vaultTokenName + ", " + awsName + ", " + azureName + " or " + gcpName)

// privateKeys are the keys that decrypt in process.
type privateKeys struct {
	age sopsage.ParsedIdentities
	pgp openpgp.EntityList
}

func (p *privateKeys) isEmpty() bool { return len(p.age)+len(p.pgp) == 0 }

// add parses a key file. It does not return the parsers' errors, which may quote the key.
func (p *privateKeys) add(text []byte) error {
	switch {
	case bytes.Contains(text, []byte("BEGIN PGP PRIVATE KEY")):
		entities, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(text))
		if err != nil {
			return errors.New("the PGP key is damaged; export it again with gpg --export-secret-keys --armor")
		}
		if slices.ContainsFunc(entities.DecryptionKeys(), func(key openpgp.Key) bool { return key.PrivateKey.Encrypted }) {
			return errors.New("the PGP key has a passphrase; export a copy that has none")
		}
		p.pgp = append(p.pgp, entities...)
	case bytes.Contains(text, []byte("PRIVATE KEY-----")) && !bytes.Contains(text, []byte(`"private_key"`)):
		identity, err := agessh.ParseIdentity(text)
		if err != nil {
			return errors.New("the SSH key must be an Ed25519 or RSA key with no passphrase")
		}
		p.age = append(p.age, identity)
	default:
		// SOPS's parser would also accept a plug-in's identity, which names a program to run.
		identities, err := age.ParseIdentities(strings.NewReader(oneKeyPerLine(string(text))))
		if err != nil {
			return errNotAKey
		}
		p.age = append(p.age, identities...)
	}
	return nil
}

// oneKeyPerLine drops comment lines, and splits the other lines at spaces, as sops does with SOPS_AGE_KEY.
func oneKeyPerLine(text string) string {
	var keys []string
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			keys = append(keys, strings.Fields(line)...)
		}
	}
	return strings.Join(keys, "\n")
}

func (p *privateKeys) decryptAge(encrypted []byte) ([]byte, error) {
	// With no identities, the library would look for the process's own.
	if len(p.age) == 0 {
		return nil, errNoKey
	}
	key := &sopsage.MasterKey{EncryptedKey: string(encrypted)}
	p.age.ApplyToMasterKey(key)
	return key.Decrypt()
}

// decryptPGP does not use SOPS's package for PGP, which reads keys only from a keyring on disk or by running gpg.
func (p *privateKeys) decryptPGP(encrypted []byte) ([]byte, error) {
	block, err := armor.Decode(bytes.NewReader(encrypted))
	if err != nil {
		return nil, err
	}
	message, err := openpgp.ReadMessage(block.Body, p.pgp, nil, nil)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(message.UnverifiedBody, maxDataKey))
}

// loadAmbientAgeKeys adds the user's own age keys. It is first called for an
// encrypted file, so that a bad key does not stop a source that needs no key.
func (k *Keyring) loadAmbientAgeKeys() error {
	if !k.ambient || k.loadedAmbient {
		return nil
	}
	k.loadedAmbient = true
	if key := os.Getenv(sopsage.SopsAgeKeyEnv); key != "" {
		if err := k.privateKeys.addEncoded([]byte(key)); err != nil {
			return fmt.Errorf("%s: %w", sopsage.SopsAgeKeyEnv, err)
		}
	}
	userConfig, _ := os.UserConfigDir()
	defaultFile := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), userConfig), sopsage.SopsAgeKeyUserConfigPath)
	for _, file := range []string{os.Getenv(sopsage.SopsAgeKeyFileEnv), defaultFile} {
		data, err := os.ReadFile(file)
		if file == "" || file == defaultFile && err != nil {
			continue
		}
		if err == nil {
			err = k.privateKeys.addEncoded(data)
		}
		if err != nil {
			return decode.InFile("the decryption key "+file, err)
		}
	}
	return nil
}

// addEncoded is add for bytes that have not been turned into text.
func (p *privateKeys) addEncoded(data []byte) error {
	text, err := decode.Text(data)
	if err != nil {
		// Drop the error's type. Otherwise the caller would report its line number as a line of the encrypted file.
		return errors.New(err.Error())
	}
	return p.add(text)
}
