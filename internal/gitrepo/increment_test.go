package gitrepo_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
)

// largeTree has files that are long enough for git to send their changes as deltas.
func largeTree(version string) files {
	tree := files{}
	for i := range 120 {
		tree[fmt.Sprintf("app-%d/all.yaml", i)] = strings.Repeat(fmt.Sprintln("line", i, version), 40)
	}
	return tree
}

func wantTree(t *testing.T, repo *gitrepo.Repo, ref string, want files) {
	t.Helper()
	tree := checkout(t, repo, ref)
	for name, content := range want {
		wantFile(t, tree, name, content)
	}
	if folders, err := tree.ReadDir("."); err != nil || len(folders) != len(want) {
		t.Errorf("%d folders, want %d: %v", len(folders), len(want), err)
	}
}

func TestIncrementsGiveTheWholeTree(t *testing.T) {
	t.Parallel()
	for name, serve := range map[string]func(*gittest.Repo, testing.TB) *gittest.Server{
		"http": func(r *gittest.Repo, t testing.TB) *gittest.Server { return r.ServeHTTP(t, gittest.Access{}) },
		"ssh":  (*gittest.Repo).ServeSSH,
		"git":  (*gittest.Repo).ServeGit,
	} {
		t.Run(name, func(t *testing.T) {
			want, dice := largeTree("first"), rand.New(rand.NewPCG(1, 2))
			origin := gittest.New(t, want)
			server := serve(origin, t)
			options := gitrepo.Options{CacheDir: t.TempDir(), Credentials: gitrepo.Credentials{SSHKey: server.SSHKey, KnownHosts: server.KnownHosts}}
			repo := open(t, server.URL, options)
			wantTree(t, repo, "main", want)
			const rounds = 8
			for round := range rounds {
				names := slices.Sorted(maps.Keys(want))
				edited, moved, to := names[dice.IntN(50)], names[50+dice.IntN(50)], fmt.Sprintf("moved-%d/all.yaml", round)
				want[edited], want[to] = want[edited]+"more\n", want[moved]
				delete(want, moved)
				origin.Remove(t, moved)
				origin.Commit(t, files{edited: want[edited], to: want[to]})
				if round%3 == 0 {
					origin.Git(t, "commit", "--quiet", "--amend", "--message", "rewritten")
				}
				wantTree(t, repo, "main", want)
			}
			if whole := cached(t, options, "*.pack"); len(whole) != 1 || server.Fetches() != 1+rounds || len(cached(t, options, "*-*.base")) != rounds {
				t.Errorf("%d fetches, of which these were whole: %v", server.Fetches(), whole)
			}

			// The server no longer has the base, so it sends everything. After so large an increment, the base is
			// dropped.
			want = largeTree("second")
			origin.Git(t, "checkout", "--quiet", "--orphan", "fresh")
			origin.Git(t, "rm", "--quiet", "-rf", ".")
			origin.Commit(t, want)
			origin.Git(t, "branch", "-M", "main")
			origin.Git(t, "reflog", "expire", "--expire=now", "--all")
			origin.Git(t, "prune")
			wantTree(t, repo, "main", want)
			want["new/all.yaml"] = "new"
			origin.Commit(t, want)
			if wantTree(t, repo, "main", want); len(cached(t, options, "*.pack")) != 2 {
				t.Error("the base was not renewed")
			}
		})
	}
}

func TestIncrementNeedsNoServerAndSurvivesDamage(t *testing.T) {
	t.Parallel()
	want := largeTree("first")
	origin := gittest.New(t, want)
	server, sound := origin.ServeHTTP(t, gittest.Access{}), gitrepo.Options{CacheDir: t.TempDir()}
	checkout(t, open(t, server.URL, sound), "")
	want["app-0/all.yaml"] += "more\n"
	commit := origin.Commit(t, want)
	checkout(t, open(t, server.URL, sound), "")
	copyOfCache := func() gitrepo.Options {
		options := gitrepo.Options{CacheDir: t.TempDir()}
		must(t, os.CopyFS(options.CacheDir, os.DirFS(sound.CacheDir)))
		return options
	}

	server.SetDown(true)
	wantTree(t, open(t, server.URL, copyOfCache()), commit, want)
	server.SetDown(false)
	for i := range cached(t, sound, "*") {
		for _, damage := range []func(string) error{os.Remove, func(path string) error { return os.Truncate(path, 20) }} {
			options := copyOfCache()
			must(t, damage(cached(t, options, "*")[i]))
			wantTree(t, open(t, server.URL, options), commit, want)
		}
	}
}

// A crash while an entry is fetched again can leave files of both fetches.
func TestIncrementIsNotPairedWithAnotherBase(t *testing.T) {
	t.Parallel()
	want := largeTree("first")
	origin := gittest.New(t, want)
	server, first := origin.ServeHTTP(t, gittest.Access{}), origin.Head(t)
	want["app-0/all.yaml"] += "more\n"
	commit := origin.Commit(t, want)
	cacheOn := func(base string) gitrepo.Options {
		options := gitrepo.Options{CacheDir: t.TempDir()}
		checkout(t, open(t, server.URL, options), base)
		checkout(t, open(t, server.URL, options), commit)
		return options
	}
	origin.Git(t, "checkout", "--quiet", "--orphan", "side")
	side := origin.Commit(t, files{"app-2/all.yaml": "side"})
	old, mixed := cacheOn(first), cacheOn(side)
	for _, pattern := range []string{"*.part", "*-" + commit + ".idx"} {
		must(t, os.Rename(cached(t, old, pattern)[0], cached(t, mixed, pattern)[0]))
	}
	wantTree(t, open(t, server.URL, mixed), commit, want)
}
