package gitrepo_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
)

func link(t *testing.T, origin *gittest.Repo, links files) {
	for name, target := range links {
		must(t, os.Symlink(target, filepath.Join(origin.Dir, name)))
	}
	origin.Commit(t, nil)
}

func TestTreeIsAFileSystem(t *testing.T) {
	t.Parallel()
	content := files{"a/b/c": "deep", "a.yaml": "", "a-b": "sorts differently in git", "é ü": "text"}
	for i := range 10 { // alike, so that the pack has deltas
		content[fmt.Sprint("big/", i)] = strings.Repeat("some line\n", 3000) + fmt.Sprint(i)
	}
	origin := gittest.New(t, content)
	link(t, origin, files{"a/link": "b/c"})
	overEachTransport(t, origin, func(t *testing.T, open func() *gitrepo.Repo) {
		tree := checkout(t, open(), "")
		var readers sync.WaitGroup
		for name, want := range content {
			readers.Go(func() {
				wantFile(t, tree, name, want)
				if info, err := tree.Stat(name); err != nil || info.Size() != int64(len(want)) {
					t.Errorf("%s: %v, %v", name, info, err)
				}
			})
		}
		readers.Wait()
		a, err := fs.Sub(tree, "a")
		must(t, err)
		must(t, fstest.TestFS(a, "b/c", "link"))
	})
}

func TestOneFileOfALargeFolderCostsLittle(t *testing.T) {
	content := files{}
	for i := range 1000 {
		content[fmt.Sprintf("unit-%d/all.yaml", i)] = "text"
	}
	origin := gittest.New(t, content)
	repo, commit := open(t, origin.ServeHTTP(t, gittest.Access{}).URL, gitrepo.Options{}), origin.Head(t)
	read := func() { wantFile(t, checkout(t, repo, commit), "unit-500/all.yaml", "text") }
	if allocations := testing.AllocsPerRun(5, read); allocations > float64(len(content)) {
		t.Errorf("%.0f allocations: each checkout decodes the whole folder", allocations)
	}
}

func TestLinksAreFollowedWithinTheRepository(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"base/app/x": "x", "base/y": "y", "prod/keep": ""})
	link(t, origin, files{
		"prod/app": "../base/app", "prod/y": "app/../y", "out": "../elsewhere", "absolute": "/elsewhere",
		"back": "../repo.git/base/y", "ping": "pong", "pong": "ping", "dangling": "nothing",
	})
	repo := isolated(t, origin.ServeHTTP(t, gittest.Access{}).URL, gitrepo.Credentials{})
	tree := checkout(t, repo, "")
	wantFile(t, tree, "prod/app/x", "x")
	wantFile(t, tree, "prod/y", "y")
	for name, want := range (files{"out": "outside", "absolute": "outside", "back": "outside", "ping": "loop", "dangling": "does not exist"}) {
		_, err := tree.Open(name)
		wantError(t, err, want)
	}

	origin.Remove(t, "prod/app")
	wantFile(t, checkout(t, repo, ""), "base/app/x", "x")
}

func TestLFSPointerIsNotTakenForTheFile(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"data": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"})
	_, err := checkout(t, open(t, origin.FileURL(), gitrepo.Options{}), "").ReadFile("data")
	wantError(t, err, "Git LFS")
}

// pin commits submodules, each a path with a URL, at one commit.
func pin(t *testing.T, parent *gittest.Repo, commit string, urls files) {
	var modules string
	for path, url := range urls {
		must(t, os.MkdirAll(filepath.Join(parent.Dir, path), 0o755))
		parent.Git(t, "update-index", "--add", "--cacheinfo", "160000,"+commit+","+path)
		if url != "" {
			modules += fmt.Sprintf("[submodule %q]\r\n\tpath = %s\r\n\turl = %s\r\n", "name-"+path, path, url)
		}
	}
	parent.Commit(t, files{".gitmodules": modules})
}

func TestSubmodulesAreReadAtTheirPinnedCommit(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"a": "1"})
	inner := origin.Sibling(t, "inner.git", files{"i": "inner"})
	library := origin.Sibling(t, "library.git", files{"l": "pinned"})
	pin(t, library, inner.Head(t), files{"inner": "../inner.git"})
	pin(t, origin, library.Head(t), files{"vendor/library": "../library.git", "gone": "../gone.git", "unlisted": ""})
	library.Commit(t, files{"l": "moved on"})
	library.Git(t, "config", "uploadpack.allowTipSHA1InWant", "true") // offers, and then refuses

	overEachTransport(t, origin, func(t *testing.T, open func() *gitrepo.Repo) {
		tree := checkout(t, open(), "")
		wantFile(t, tree, "vendor/library/l", "pinned")
		wantFile(t, tree, "vendor/library/inner/i", "inner")
		for _, name := range []string{"gone", "unlisted"} {
			_, err := tree.ReadDir(name)
			wantError(t, err, "the submodule "+name+" could not be fetched")
			if errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s passes for a missing folder", name)
			}
		}
	})
}

func TestSubmodulesGetCredentialsOnlyOnTheSameServer(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"a": "1"})
	library := origin.Sibling(t, "library.git", files{"l": "1"})
	access := gittest.Access{Password: "s3cret"}
	pin(t, origin, library.Head(t), files{"near": "../library.git", "far": library.ServeHTTP(t, access).URL, "local": library.FileURL()})

	tree := checkout(t, open(t, origin.ServeHTTP(t, access).URL, gitrepo.Options{Credentials: gitrepo.Credentials{Password: "s3cret"}}), "")
	wantFile(t, tree, "near/l", "1")
	_, err := tree.ReadDir("far")
	wantError(t, err, "the server wants credentials")
	_, err = tree.ReadDir("local")
	wantError(t, err, "may not name the local repository")
}

func TestASHA256RepositoryIsNamed(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, nil)
	must(t, os.RemoveAll(filepath.Join(origin.Dir, ".git")))
	origin.Git(t, "init", "--object-format=sha256")
	origin.Commit(t, files{"a": "1"})
	for _, url := range []string{origin.FileURL(), origin.ServeHTTP(t, gittest.Access{}).URL, origin.ServeGit(t).URL} {
		_, err := open(t, url, gitrepo.Options{}).Checkout(t.Context(), "")
		wantError(t, err, "SHA-256")
	}
}
