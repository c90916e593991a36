package gitrepo_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
)

type files = map[string]string

func open(t *testing.T, url string, options gitrepo.Options) *gitrepo.Repo {
	t.Helper()
	if options.CacheDir == "" {
		options.CacheDir = t.TempDir()
	}
	repo, err := gitrepo.Open(url, options)
	must(t, err)
	return repo
}

// isolated opens a repository with nothing but the given credentials.
func isolated(t *testing.T, url string, credentials gitrepo.Credentials) *gitrepo.Repo {
	t.Helper()
	return open(t, url, gitrepo.Options{Credentials: credentials, Isolated: true})
}

func checkout(t *testing.T, repo *gitrepo.Repo, ref string) *gitrepo.Tree {
	t.Helper()
	tree, err := repo.Checkout(t.Context(), ref)
	must(t, err)
	return tree
}

func wantFile(t *testing.T, tree fs.FS, name, want string) {
	t.Helper()
	if got, err := fs.ReadFile(tree, name); err != nil || string(got) != want {
		t.Errorf("%s is %q, %v; want %q", name, got, err, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v; want one with %q", err, want)
	}
}

func wantRefusal(t *testing.T, repo *gitrepo.Repo, ref, want string) {
	t.Helper()
	_, err := repo.Checkout(t.Context(), ref)
	wantError(t, err, want)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// overEachTransport runs a test once for each kind of URL.
func overEachTransport(t *testing.T, origin *gittest.Repo, test func(t *testing.T, open func() *gitrepo.Repo)) {
	https, ssh := origin.ServeHTTPS(t, gittest.Access{}), origin.ServeSSH(t)
	credentials := gitrepo.Credentials{CA: https.CA, SSHKey: ssh.SSHKey, KnownHosts: ssh.KnownHosts}
	for name, url := range map[string]string{"https": https.URL, "ssh": ssh.URL, "git": origin.ServeGit(t).URL, "file": origin.FileURL()} {
		t.Run(name, func(t *testing.T) {
			test(t, func() *gitrepo.Repo {
				return open(t, url, gitrepo.Options{Credentials: credentials, Isolated: name != "file"})
			})
		})
	}
}

func TestRefsNameTheRightCommit(t *testing.T) {
	t.Parallel()
	origin, commits := gittest.New(t, nil), map[string]string{}
	for _, version := range []string{"buried", "v1.2.0", "v1.10.0", "v2.0.0-rc.1", "20240131", "side", "tip"} {
		commits[version] = origin.Commit(t, files{"version": version})
	}
	for _, tag := range []string{"v1.2.0", "v2.0.0-rc.1", "20240131"} {
		origin.Git(t, "tag", tag, commits[tag])
	}
	origin.Git(t, "tag", "-a", "-m", "Release", "v1.10.0", commits["v1.10.0"])
	origin.Git(t, "branch", "team/side", commits["side"])
	origin.Git(t, "update-ref", "refs/pull/7/head", commits["side"])
	origin.Git(t, "branch", "both", commits["side"])
	origin.Git(t, "tag", "both", commits["tip"])

	overEachTransport(t, origin, func(t *testing.T, open func() *gitrepo.Repo) {
		for ref, want := range map[string]string{
			"": "tip", "main": "tip", "team/side": "side", "refs/pull/7/head": "side", "refs/tags/both": "tip",
			"v1.2.0": "v1.2.0", "v1.10.0": "v1.10.0", commits["buried"]: "buried", commits["buried"][:8]: "buried",
			">=1": "v1.10.0", "1.x": "v1.10.0", "~1.2": "v1.2.0", "semver:1.2": "v1.2.0", ">=2.0.0-0": "v2.0.0-rc.1",
		} {
			tree := checkout(t, open(), ref)
			wantFile(t, tree, "version", want)
			if tree.Commit != commits[want] {
				t.Errorf("%q is the commit %s, want %s", ref, tree.Commit, commits[want])
			}
		}
		for ref, want := range map[string]string{
			"mian": `no branch or tag "mian" (branches: both, main, team/side;`, "v1.2": "no branch or tag", "both": "both a branch and a tag",
			"^3": "no tag is in the range", "semver:new": "not a semver range", strings.Repeat("a", 40): "commit " + strings.Repeat("a", 40),
		} {
			wantRefusal(t, open(), ref, want)
		}
		refs, err := open().List(t.Context())
		must(t, err)
		if got, err := refs.Resolve("v1.10.0"); got != commits["v1.10.0"] {
			t.Errorf("the annotated tag resolves to %s, %v", got, err)
		}
	})
}

func TestNewAndForcePushedCommitsAreSeen(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"a": "first"})
	overEachTransport(t, origin, func(t *testing.T, open func() *gitrepo.Repo) {
		repo := open()
		before := origin.Commit(t, files{"a": "pushed"})
		wantFile(t, checkout(t, repo, "main"), "a", "pushed")
		origin.Git(t, "reset", "--hard", "HEAD~1")
		origin.Commit(t, files{"a": "forced"})
		wantFile(t, checkout(t, repo, "main"), "a", "forced")
		wantFile(t, checkout(t, repo, before), "a", "pushed")
	})
}

func TestEmptyAndMissingRepositories(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, nil)
	overEachTransport(t, origin, func(t *testing.T, open func() *gitrepo.Repo) {
		wantRefusal(t, open(), "", "the repository is empty")
	})
	ssh := origin.ServeSSH(t)
	wantRefusal(t, isolated(t, ssh.URL+"x", gitrepo.Credentials{SSHKey: ssh.SSHKey, KnownHosts: ssh.KnownHosts}), "", "does not appear to be a git repository")
	wantRefusal(t, isolated(t, origin.ServeHTTP(t, gittest.Access{}).URL+"x", gitrepo.Credentials{}), "", "no such repository")
	wantRefusal(t, open(t, origin.FileURL()+"x", gitrepo.Options{}), "", "no git repository is there")
}

func TestCancellingEndsTheWaitForASilentServer(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"a": "1"})
	ssh := origin.ServeSSH(t)
	for _, server := range []*gittest.Server{ssh, origin.ServeGit(t), origin.ServeHTTP(t, gittest.Access{})} {
		server.SetDelay(time.Hour)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err := isolated(t, server.URL, gitrepo.Credentials{SSHKey: ssh.SSHKey}).Checkout(ctx, "main")
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: %v", server.URL, err)
		}
	}
}

func TestWorkTreeIsReadWithNoGitProgram(t *testing.T) {
	origin := gittest.New(t, files{"apps/a": "old"})
	origin.Git(t, "update-ref", "refs/remotes/origin/main", "HEAD")
	origin.Git(t, "gc", "--quiet")
	origin.Commit(t, files{"apps/a": "new"})
	origin.Git(t, "config", "extensions.worktreeConfig", "true")
	linked, borrower := filepath.Join(t.TempDir(), "linked"), filepath.Join(t.TempDir(), "borrower")
	origin.Git(t, "worktree", "add", "--detach", linked)
	origin.Git(t, "clone", "--shared", ".", borrower)
	must(t, os.WriteFile(filepath.Join(origin.Dir, "apps/a"), []byte("not committed"), 0o644))
	t.Setenv("PATH", "")

	for dir, base := range map[string]string{origin.Dir: "origin/main", linked: "origin/main", borrower: "HEAD~1"} {
		repo, within, err := gitrepo.OpenWorkTree(filepath.Join(dir, "apps"), gitrepo.Options{})
		must(t, err)
		wantFile(t, checkout(t, repo, "HEAD"), within+"/a", "new")
		wantFile(t, checkout(t, repo, base), "apps/a", "old")
		wantRefusal(t, repo, "main@{1}", "no branch or tag")
	}
}

func TestURLs(t *testing.T) {
	t.Parallel()
	for _, location := range []string{".", "apps/web", "/srv/repo.git", `C:\repo`, "a:b.yaml", "./git@host:x"} {
		if gitrepo.IsURL(location) {
			t.Errorf("%s is taken for a URL", location)
		}
	}
	for url, want := range map[string]string{
		"https://me:p^ss@w@example.com/a.git/": "https://example.com/a.git",
		"https://token@example.com:8443/a":     "https://example.com:8443/a",
		"git@example.com:team/a.git":           "git@example.com:team/a.git",
		"example.com:a.git":                    "example.com:a.git",
		"git+ssh://me:pw@example.com:2222/a":   "ssh://me@example.com:2222/a",
		"file:///srv/a.git":                    "file:///srv/a.git",
	} {
		if got := open(t, url, gitrepo.Options{}).URL(); got != want {
			t.Errorf("%s is shown as %s, want %s", url, got, want)
		}
	}
	for url, want := range map[string]string{
		"ftp://example.com/a": "not a git URL", "https://example.com/a?ref=main": "give the ref", "https:///a": "not valid",
		"https://me:hunter/2@example.com/a": "percent-encode", "https://me:4321/hunter@example.com/a": "percent-encode",
		"file:///srv/a.git": "not allowed here",
	} {
		_, err := gitrepo.Open(url, gitrepo.Options{Isolated: true})
		wantError(t, err, want)
		if err != nil && strings.Contains(err.Error(), "hunter") {
			t.Errorf("the password is in %q", err)
		}
	}
}
