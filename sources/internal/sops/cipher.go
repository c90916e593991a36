package sops

import (
	"crypto/sha512"
	"crypto/subtle"
	"errors"
	"fmt"
	"hash"
	"regexp"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
)

const valuePrefix = "ENC[AES256_GCM,"

var valueForm = regexp.MustCompile(`^ENC\[AES256_GCM,data:[^,]*,iv:[^,]+,tag:[^,]+,type:\w+\]$`)

// IsCiphertext reports whether text is a value as SOPS encrypts it.
func IsCiphertext(text string) bool {
	return strings.HasPrefix(text, valuePrefix) && valueForm.MatchString(text)
}

// valueType is str, int, float, bool, time, bytes or comment.
func valueType(ciphertext string) string {
	return strings.TrimSuffix(ciphertext[strings.LastIndex(ciphertext, ":")+1:], "]")
}

// These replace the library's errors, which may quote a decrypted value.
var (
	errDamaged  = errors.New("the encrypted value is damaged, or was moved from another field; edit the file with sops")
	errTampered = errors.New("the file's MAC does not match: it was changed without sops; restore it, or mend it with sops --ignore-mac")
)

// decrypter decrypts the values of one file, and checks the file's MAC. The
// MAC is a hash of the values, so they must be given in the order of the file.
type decrypter struct {
	metadata sops.Metadata
	dataKey  []byte
	cipher   aes.Cipher
	mac      hash.Hash
}

func newDecrypter(metadata sops.Metadata, dataKey []byte) *decrypter {
	d := &decrypter{metadata: metadata, dataKey: dataKey, cipher: aes.NewCipher(), mac: sha512.New()}
	if metadata.MACOnlyEncrypted {
		d.mac.Write(sops.MACOnlyEncryptedInitialization)
	}
	return d
}

// decrypt returns the plaintext of the value at a path, and adds it to the MAC.
func (d *decrypter) decrypt(ciphertext string, path []string) (string, error) {
	plaintext, err := d.decryptText(ciphertext, strings.Join(path, ":")+":")
	d.mac.Write([]byte(plaintext))
	return plaintext, err
}

// addUnencrypted adds a value that the file holds in the clear to the MAC.
func (d *decrypter) addUnencrypted(value any) {
	// A null has no bytes, and SOPS leaves it out of the MAC.
	if data, err := sops.ToBytes(value); err == nil && !d.metadata.MACOnlyEncrypted {
		d.mac.Write(data)
	}
}

func (d *decrypter) verifyMAC() error {
	want, err := d.decryptText(d.metadata.MessageAuthenticationCode, d.metadata.LastModified.Format(time.RFC3339))
	if err != nil || subtle.ConstantTimeCompare([]byte(want), fmt.Appendf(nil, "%X", d.mac.Sum(nil))) != 1 {
		return errTampered
	}
	return nil
}

// decryptText asks the cipher for text, whatever the value's type. The callers
// keep the type as a YAML tag, and the cipher panics on the type "bytes".
func (d *decrypter) decryptText(ciphertext, additionalData string) (string, error) {
	if !IsCiphertext(ciphertext) {
		return "", errDamaged
	}
	asText := strings.TrimSuffix(ciphertext, valueType(ciphertext)+"]") + "str]"
	value, err := d.cipher.Decrypt(asText, d.dataKey, additionalData)
	plaintext, isText := value.(string)
	if err != nil || !isText {
		return "", errDamaged
	}
	return plaintext, nil
}
