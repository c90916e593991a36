package sops

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const valuePrefix = "ENC[AES256_GCM,"

var valueForm = regexp.MustCompile(`^ENC\[AES256_GCM,data:([^,]*),iv:([^,]+),tag:([^,]+),type:(\w+)\]$`)

// IsCiphertext reports whether text is a value as SOPS encrypts it.
func IsCiphertext(text string) bool {
	return strings.HasPrefix(text, valuePrefix) && valueForm.MatchString(text)
}

// valueType is str, int, float, bool, time, bytes or comment.
func valueType(ciphertext string) string {
	return strings.TrimSuffix(ciphertext[strings.LastIndex(ciphertext, ":")+1:], "]")
}

// metadata is the part of a file's "sops" field that decryption needs.
type metadata struct {
	keyGroup         `yaml:",inline"`
	KeyGroups        []keyGroup `yaml:"key_groups"`
	ShamirThreshold  int        `yaml:"shamir_threshold"`
	LastModified     string     `yaml:"lastmodified"`
	MAC              string     `yaml:"mac"`
	MACOnlyEncrypted bool       `yaml:"mac_only_encrypted"`
}

type keyGroup struct {
	Age []wrappedKey `yaml:"age"`
	PGP []wrappedKey `yaml:"pgp"`
}

type wrappedKey struct {
	Enc string `yaml:"enc"`
}

var (
	errDamaged  = errors.New("the encrypted value is damaged, or was moved from another field; edit the file with sops")
	errTampered = errors.New("the file's MAC does not match: it was changed without sops; restore it, or mend it with sops --ignore-mac")
)

// decryptValue opens one value, which is bound to where it stands by context.
func decryptValue(key []byte, ciphertext, context string) (string, error) {
	parts := valueForm.FindStringSubmatch(ciphertext)
	if parts == nil {
		return "", errDamaged
	}
	data, dataErr := base64.StdEncoding.DecodeString(parts[1])
	nonce, nonceErr := base64.StdEncoding.DecodeString(parts[2])
	tag, tagErr := base64.StdEncoding.DecodeString(parts[3])
	block, keyErr := aes.NewCipher(key)
	if errors.Join(dataErr, nonceErr, tagErr, keyErr) != nil {
		return "", errDamaged
	}
	gcm, err := cipher.NewGCMWithNonceSize(block, len(nonce))
	if err != nil {
		return "", errDamaged
	}
	plaintext, err := gcm.Open(nil, nonce, append(data, tag...), []byte(context))
	if err != nil {
		return "", errDamaged
	}
	return string(plaintext), nil
}

func contextOf(path []string) string { return strings.Join(path, ":") + ":" }

// checksum is the MAC's plaintext: a hash of all of a file's values, in order.
type checksum struct {
	hash          hash.Hash
	onlyEncrypted bool
}

func newChecksum(m *metadata) *checksum {
	sum := &checksum{hash: sha512.New(), onlyEncrypted: m.MACOnlyEncrypted}
	if m.MACOnlyEncrypted {
		seed := sha256.Sum256([]byte("sops"))
		sum.hash.Write(seed[:])
	}
	return sum
}

func (c *checksum) addDecrypted(plaintext string) { c.hash.Write([]byte(plaintext)) }

func (c *checksum) addClear(node *yaml.Node) {
	var value any
	if c.onlyEncrypted || node.Decode(&value) != nil || value == nil {
		return
	}
	switch typed := value.(type) {
	case bool:
		value = map[bool]string{true: "True", false: "False"}[typed]
	case float64:
		value = strconv.FormatFloat(typed, 'f', -1, 64)
	case time.Time:
		value = typed.Format(time.RFC3339Nano)
	}
	fmt.Fprint(c.hash, value)
}

func (c *checksum) verify(key []byte, m *metadata) error {
	modified, err := time.Parse(time.RFC3339, m.LastModified)
	if err != nil {
		return errTampered
	}
	want, err := decryptValue(key, m.MAC, modified.Format(time.RFC3339))
	if err != nil || subtle.ConstantTimeCompare([]byte(want), fmt.Appendf(nil, "%X", c.hash.Sum(nil))) != 1 {
		return errTampered
	}
	return nil
}
