package gitrepo_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"golang.org/x/crypto/ssh"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
)

// rewriteHead replaces the current commit with an edit of its text.
func rewriteHead(t *testing.T, origin *gittest.Repo, edit func(string) string) {
	path := filepath.Join(t.TempDir(), "commit")
	must(t, os.WriteFile(path, []byte(edit(origin.Git(t, "cat-file", "commit", "HEAD")+"\n")), 0o600))
	origin.Git(t, "update-ref", "HEAD", origin.Git(t, "hash-object", "-w", "-t", "commit", path))
}

// testSignatures checks a repository whose head the signer's key signed.
func testSignatures(t *testing.T, origin *gittest.Repo, signer, stranger []byte) {
	server, cache := origin.ServeHTTP(t, gittest.Access{}), t.TempDir()
	trusting := func(keys ...[]byte) *gitrepo.Repo {
		return open(t, server.URL, gitrepo.Options{CacheDir: cache, TrustedKeys: keys})
	}
	checkout(t, trusting(stranger, signer), "")
	checkout(t, trusting(asWindowsSaves(slices.Concat(stranger, []byte("\n# ours\n"), signer))), "")
	checkout(t, trusting(slices.Concat([]byte("# Jos\xe9, in Latin-1\n"), signer)), "")
	wantRefusal(t, trusting(stranger), origin.Head(t), "not among the trusted keys") // though it is cached

	rewriteHead(t, origin, func(commit string) string { return commit + "Changed afterwards\n" })
	wantRefusal(t, trusting(signer), "", "has a bad signature")
	origin.Commit(t, nil)
	wantRefusal(t, trusting(signer), "", "is not signed")
	wantRefusal(t, open(t, origin.FileURL(), gitrepo.Options{TrustedKeys: [][]byte{signer}}), "", "is not signed")
}

func newPGPKey(t *testing.T) (*openpgp.Entity, []byte) {
	entity, err := openpgp.NewEntity("Test", "", "test@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	var public bytes.Buffer
	w, err := armor.Encode(&public, openpgp.PublicKeyType, nil)
	must(t, err)
	must(t, entity.Serialize(w))
	must(t, w.Close())
	return entity, public.Bytes()
}

func TestPGPSignatures(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"a": "1"})
	key, public := newPGPKey(t)
	_, stranger := newPGPKey(t)
	rewriteHead(t, origin, func(commit string) string {
		var signature strings.Builder
		must(t, openpgp.ArmoredDetachSign(&signature, key, strings.NewReader(commit), nil))
		return strings.Replace(commit, "\n\n", "\ngpgsig "+strings.ReplaceAll(signature.String(), "\n", "\n ")+"\n\n", 1)
	})
	testSignatures(t, origin, public, stranger)
}

func TestSSHSignatures(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip("git needs ssh-keygen to sign:", err)
	}
	origin := gittest.New(t, files{"a": "1"})
	key, private := gittest.NewSSHKey(t)
	stranger, _ := gittest.NewSSHKey(t)
	keyFile := filepath.Join(t.TempDir(), "key")
	must(t, os.WriteFile(keyFile, private, 0o600))
	origin.Git(t, "-c", "gpg.format=ssh", "-c", "user.signingKey="+keyFile, "commit", "--amend", "-S", "--no-edit")
	allowedSigner := append([]byte(`test@example.com namespaces="git" `), ssh.MarshalAuthorizedKey(key.PublicKey())...)
	testSignatures(t, origin, allowedSigner, ssh.MarshalAuthorizedKey(stranger.PublicKey()))
}

func TestUnusableTrustedKeysAreRefused(t *testing.T) {
	t.Parallel()
	key, private := gittest.NewSSHKey(t)
	for file, want := range (files{
		"": "holds no public key", "# none yet\n": "holds no public key", string(private): "line 1: this is not an SSH public key",
		"\n-----BEGIN PGP PUBLIC KEY BLOCK-----\n\ncut short":                             "file 1: line",
		`me valid-before="20200101" ` + string(ssh.MarshalAuthorizedKey(key.PublicKey())): "not supported",
	}) {
		_, err := gitrepo.Open("file:///repo.git", gitrepo.Options{TrustedKeys: [][]byte{[]byte(file)}})
		wantError(t, err, want)
	}
}
