package gitrepo

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"golang.org/x/crypto/ssh"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

const (
	pgpKeyStart = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	pgpKeyEnd   = "-----END PGP PUBLIC KEY BLOCK-----"

	// The format of an SSH signature is in OpenSSH's PROTOCOL.sshsig.
	sshSignatureMagic = "SSHSIG"
	sshNamespace      = "git"
)

// signers are the keys that may sign a commit.
type signers struct {
	pgp openpgp.EntityList
	ssh []ssh.PublicKey
}

// parseSigners returns nil for no files. A file with no key is an error, never "trust anything".
func parseSigners(files [][]byte) (*signers, error) {
	if len(files) == 0 {
		return nil, nil
	}
	s := &signers{}
	for i, file := range files {
		text, err := decode.CredentialText(file)
		if err == nil {
			err = s.add(string(text))
		}
		if err != nil {
			return nil, fmt.Errorf("trusted keys, file %d: %w", i+1, err)
		}
	}
	return s, nil
}

func (s *signers) add(file string) error {
	before := len(s.pgp) + len(s.ssh)
	lines := strings.Split(file, "\n")
	for i := 0; i < len(lines); i++ {
		var err error
		switch line, start := strings.TrimSpace(lines[i]), i; {
		case line == pgpKeyStart:
			for i < len(lines)-1 && strings.TrimSpace(lines[i]) != pgpKeyEnd {
				i++
			}
			var keys openpgp.EntityList
			keys, err = openpgp.ReadArmoredKeyRing(strings.NewReader(strings.Join(lines[start:i+1], "\n")))
			s.pgp = append(s.pgp, keys...)
		case line != "" && !strings.HasPrefix(line, "#"):
			err = s.addSSH(strings.Fields(line))
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if len(s.pgp)+len(s.ssh) == before {
		return errors.New("it holds no public key")
	}
	return nil
}

// addSSH takes a line of a .pub file, or of an allowed_signers file: principals, options, and the key.
func (s *signers) addSSH(fields []string) error {
	for i := range min(3, len(fields)-1) {
		key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(fields[i] + " " + fields[i+1]))
		if err != nil || len(options) > 0 {
			continue
		}
		if i == 2 && fields[1] != `namespaces="git"` {
			// Ignoring an option such as valid-before would trust the key more than its owner does.
			return fmt.Errorf("the options %s are not supported", fields[1])
		}
		s.ssh = append(s.ssh, key)
		return nil
	}
	return errors.New("this is not an SSH public key, nor the start of an armored PGP public key")
}

// verify checks a commit's signature. Its errors are worded to follow "commit HASH".
func (s *signers) verify(commit *object.Commit) error {
	if commit.PGPSignature == "" {
		return errors.New("is not signed, and a signature is required: sign it with git commit -S")
	}
	unsigned := &plumbing.MemoryObject{}
	payload, err := content(unsigned, commit.EncodeWithoutSignature(unsigned))
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	if strings.HasPrefix(commit.PGPSignature, "-----BEGIN SSH SIGNATURE-----") {
		return s.verifySSH(payload, commit.PGPSignature)
	}
	_, err = openpgp.CheckArmoredDetachedSignature(s.pgp, bytes.NewReader(payload), strings.NewReader(commit.PGPSignature), nil)
	if errors.Is(err, pgperrors.ErrUnknownIssuer) {
		return errors.New("is signed by a PGP key that is not among the trusted keys")
	} else if err != nil {
		return fmt.Errorf("has a bad signature: %w", err)
	}
	return nil
}

func (s *signers) verifySSH(payload []byte, armored string) error {
	malformed := errors.New("has a bad signature: it is malformed")
	block, _ := pem.Decode([]byte(armored))
	if block == nil {
		return malformed
	}
	var envelope struct {
		Version                            uint32
		Key, Namespace, Reserved, HashName string
		Signature                          []byte
	}
	var signature ssh.Signature
	body, hasMagic := bytes.CutPrefix(block.Bytes, []byte(sshSignatureMagic))
	if !hasMagic || ssh.Unmarshal(body, &envelope) != nil || envelope.Version != 1 || ssh.Unmarshal(envelope.Signature, &signature) != nil {
		return malformed
	}
	key, err := ssh.ParsePublicKey([]byte(envelope.Key))
	if err != nil {
		return malformed
	}
	if !slices.ContainsFunc(s.ssh, func(trusted ssh.PublicKey) bool { return bytes.Equal(trusted.Marshal(), key.Marshal()) }) {
		return fmt.Errorf("is signed by the SSH key %s, which is not among the trusted keys", ssh.FingerprintSHA256(key))
	}
	short, long := sha256.Sum256(payload), sha512.Sum512(payload)
	digest, known := map[string][]byte{"sha256": short[:], "sha512": long[:]}[envelope.HashName]
	if !known || signature.Format == ssh.KeyAlgoRSA {
		return errors.New("has a bad signature: its hash is unknown or too weak")
	}
	// Use git's namespace and not the envelope's, so that a signature made for another purpose fails.
	signed := ssh.Marshal(struct {
		Namespace, Reserved, HashName string
		Digest                        []byte
	}{sshNamespace, envelope.Reserved, envelope.HashName, digest})
	if err := key.Verify(append([]byte(sshSignatureMagic), signed...), &signature); err != nil {
		return fmt.Errorf("has a bad signature: %w", err)
	}
	return nil
}
