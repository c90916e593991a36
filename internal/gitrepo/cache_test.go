package gitrepo_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
)

func cached(t *testing.T, options gitrepo.Options, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(options.CacheDir, "v1", pattern))
	must(t, err)
	return paths
}

func TestCallersShareAFetchAndThenNeedNoServer(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"a": "1"})
	server, options := origin.ServeHTTP(t, gittest.Access{}), gitrepo.Options{CacheDir: t.TempDir()}
	var callers sync.WaitGroup
	for range 8 {
		repo := open(t, server.URL, options)
		callers.Go(func() {
			if _, err := repo.Checkout(t.Context(), "main"); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if server.Fetches() != 1 {
		t.Errorf("%d fetches", server.Fetches())
	}

	server.SetDown(true)
	// A copy of the cache is what another process finds.
	copied := gitrepo.Options{CacheDir: t.TempDir()}
	must(t, os.CopyFS(copied.CacheDir, os.DirFS(options.CacheDir)))
	wantFile(t, checkout(t, open(t, server.URL, copied), origin.Head(t)), "a", "1")
	wantRefusal(t, open(t, server.URL, copied), "main", `503 Service Unavailable: "down for maintenance"`)
}

func TestCacheServesOnlyThoseWithTheSameCredentials(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"a": "1"})
	server, dir := origin.ServeHTTP(t, gittest.Access{Password: "s3cret"}), t.TempDir()
	checkout(t, open(t, server.URL, gitrepo.Options{CacheDir: dir, Isolated: true, Credentials: gitrepo.Credentials{Password: "s3cret"}}), "")
	wantRefusal(t, open(t, server.URL, gitrepo.Options{CacheDir: dir, Isolated: true}), origin.Head(t), "wants credentials")
}

func TestDamagedCacheIsFetchedAgain(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"a": "1"})
	server, whole := origin.ServeHTTP(t, gittest.Access{}), gitrepo.Options{CacheDir: t.TempDir()}
	checkout(t, open(t, server.URL, whole), "")
	for _, pattern := range []string{"*.pack", "*.idx"} {
		for _, damage := range []func([]byte) []byte{
			func([]byte) []byte { return nil },
			func(data []byte) []byte { return data[:len(data)/2] },
			func(data []byte) []byte { data[len(data)-50] ^= 1; return data },
		} {
			options, before := gitrepo.Options{CacheDir: t.TempDir()}, server.Fetches()
			must(t, os.CopyFS(options.CacheDir, os.DirFS(whole.CacheDir)))
			path := cached(t, options, pattern)[0]
			data, err := os.ReadFile(path)
			must(t, err)
			must(t, os.WriteFile(path, damage(data), 0o600))
			wantFile(t, checkout(t, open(t, server.URL, options), ""), "a", "1")
			if server.Fetches() != before+1 {
				t.Errorf("damage to %s went unnoticed", pattern)
			}
		}
	}
}

func TestUnusedEntriesAreEvicted(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"a": "1"})
	options := gitrepo.Options{CacheDir: t.TempDir()}
	repo := open(t, origin.ServeHTTP(t, gittest.Access{}).URL, options)
	unused := checkout(t, repo, "")
	used := origin.Commit(t, files{"a": "2"})
	checkout(t, repo, "")
	must(t, os.WriteFile(filepath.Join(options.CacheDir, "v1", "tmp-left-by-a-crash"), nil, 0o600))
	for _, path := range cached(t, options, "*") {
		must(t, os.Chtimes(path, time.Time{}, time.Now().AddDate(0, -1, 0)))
	}
	checkout(t, repo, used)
	origin.Commit(t, files{"a": "3"})
	checkout(t, repo, "")

	if len(cached(t, options, "*"+unused.Commit+"*")) != 0 || len(cached(t, options, "*"+used+"*")) != 2 || len(cached(t, options, "tmp-*")) != 0 {
		t.Errorf("the cache holds %v", cached(t, options, "*"))
	}
	wantFile(t, unused, "a", "1")
}

func TestOnlyTheCommitCountsTowardsTheSizeLimit(t *testing.T) {
	t.Parallel()
	// Each file is under the limit, and all but one travel as tiny deltas.
	filler := strings.Repeat("0123456789abcdef", 400<<10/16)
	origin := gittest.New(t, files{"big/1": filler + "1", "big/2": filler + "2", "big/3": filler + "3", "a": "1"})
	origin.Git(t, "branch", "big")
	small := origin.Remove(t, "big")
	origin.Commit(t, nil)
	origin.Git(t, "config", "uploadpack.allowReachableSHA1InWant", "true")
	options := gitrepo.Options{CacheDir: t.TempDir(), MaxBytes: 1 << 20}
	repo := open(t, origin.ServeHTTP(t, gittest.Access{}).URL, options)

	wantRefusal(t, repo, "big", "larger than the limit of 1 MiB")
	if left := cached(t, options, "tmp-*"); len(left) > 0 {
		t.Errorf("the refusal left %v", left)
	}
	wantFile(t, checkout(t, repo, "main"), "a", "1")
	wantFile(t, checkout(t, repo, small), "a", "1")
}
