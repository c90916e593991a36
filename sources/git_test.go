package sources_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/sources"
)

func TestGitWithTheDataOfASecret(t *testing.T) {
	repo := gittest.New(t, files{"apps/a.yaml": configMap("old")})
	first := repo.Head(t)
	https, overSSH := repo.ServeHTTPS(t, gittest.Access{Username: "ci", Password: "t0ken"}), repo.ServeSSH(t)
	for url, secret := range map[string]map[string][]byte{
		https.URL:   {"username": []byte("ci"), "password": []byte("t0ken"), "ca.crt": https.CA},
		overSSH.URL: {"identity": overSSH.SSHKey, "known_hosts": overSSH.KnownHosts},
	} {
		revision := render(t, url, sources.Options{Path: "apps", Credentials: secret, Restricted: true})
		if wantObjects(t, revision, "old apps/a.yaml:1"); revision.ID != first {
			t.Errorf("the revision is %s, want %s", revision.ID, first)
		}
	}
}

func TestAPinnedCommitRendersFromTheCache(t *testing.T) {
	repo := gittest.New(t, files{"a.yaml": configMap("old")})
	server := repo.ServeHTTP(t, gittest.Access{})
	options := sources.Options{Ref: "main", Commit: repo.Head(t), CacheDir: t.TempDir()}
	render(t, server.URL, options)
	repo.Commit(t, files{"a.yaml": configMap("new")})
	server.SetDown(true)
	wantObjects(t, render(t, server.URL, options), "old a.yaml:1")
}

func TestADirectoryAtARefIsReadFromItsRepository(t *testing.T) {
	repo := gittest.New(t, files{"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMap("old"), "prod/kustomization.yaml": "resources: [../base]"})
	repo.Commit(t, files{"base/a.yaml": configMap("new"), "added/a.yaml": configMap("a")})
	prod := filepath.Join(repo.Dir, "prod")
	wantObjects(t, render(t, prod, defaults), "new ../base/a.yaml:1")
	wantObjects(t, render(t, prod, sources.Options{Ref: "HEAD~1"}), "old ../base/a.yaml:1")

	for ref, unavailable := range map[string]bool{"HEAD~1": false, "no-such-branch": true} {
		_, err := tryRender(t, filepath.Join(repo.Dir, "added"), sources.Options{Ref: ref})
		if err == nil || errors.Is(err, sources.ErrUnavailable) != unavailable {
			t.Errorf("at %s: got %v, want an error that is unavailable: %t", ref, err, unavailable)
		}
	}
}

func TestLinksInACommit(t *testing.T) {
	repo := gittest.New(t, files{"shared/a.yaml": configMap("a"), "app/b.yaml": configMap("b"), "bad/c.yaml": configMap("c")})
	check(t, os.Symlink("../shared", filepath.Join(repo.Dir, "app/shared")))
	check(t, os.Symlink("../..", filepath.Join(repo.Dir, "bad/up")))
	check(t, os.Symlink(filepath.Join(repo.Dir, "shared"), filepath.Join(repo.Dir, "bad/absolute")))
	linked := repo.Commit(t, nil)
	repo.Remove(t, "app/shared")

	wantObjects(t, render(t, repo.FileURL(), sources.Options{Ref: linked, Path: "app"}), "a shared/a.yaml:1", "b app/b.yaml:1")
	wantObjects(t, render(t, repo.FileURL(), sources.Options{Path: "shared"}), "a shared/a.yaml:1")
	wantError(t, repo.FileURL(), sources.Options{Path: "bad"}, "bad/up: cannot be followed: it leads out", "bad/absolute: cannot be followed: it leads out")
}

func TestARestrictedSourceReachesNothingLocal(t *testing.T) {
	repo := gittest.New(t, files{"a.yaml": configMap("a")})
	wantError(t, repo.Dir, sources.Options{Restricted: true}, "not allowed")
	wantError(t, repo.Dir, sources.Options{Restricted: true, Ref: "main"}, "not allowed")
	wantError(t, repo.FileURL(), sources.Options{Restricted: true}, "not allowed")
	wantError(t, repo.FileURL(), sources.Options{Restricted: true, Helm: sources.HelmOptions{Chart: "a"}}, "https, http or oci")
}

func TestTrustedKeysNeedASignedCommit(t *testing.T) {
	repo := gittest.New(t, files{"a.yaml": configMap("a")})
	signer, _ := gittest.NewSSHKey(t)
	options := sources.Options{TrustedKeys: map[string][]byte{"team.pub": ssh.MarshalAuthorizedKey(signer.PublicKey())}}
	wantError(t, repo.FileURL(), options, "not signed")
	wantError(t, repo.Dir, options, "only a commit")
}
