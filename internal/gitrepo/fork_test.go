package gitrepo_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
)

// The history has merges, several roots, and dates that tie and run backwards.
func TestForkPointIsGitsMergeBase(t *testing.T) {
	const commits = 40
	random := rand.New(rand.NewPCG(1, 2))
	var history strings.Builder
	for n := 1; n <= commits; n++ {
		fmt.Fprintf(&history, "commit refs/heads/b%d\nmark :%[1]d\ncommitter A <a@example.com> %d +0000\ndata <<END\n%[1]d\nEND\n", n, 1700000000+random.IntN(4))
		if n > 2 {
			fmt.Fprintf(&history, "from :%d\n", n-1-random.IntN(min(n-1, 4)))
		}
		if n > 6 && random.IntN(3) == 0 {
			fmt.Fprintf(&history, "merge :%d\n", 1+random.IntN(n-5))
		}
	}
	repo := gittest.New(t, files{"a": "a"})
	load := exec.Command("git", "-C", repo.Dir, "fast-import", "--quiet")
	load.Stdin = strings.NewReader(history.String())
	must(t, load.Run())

	for range 60 {
		base, head := fmt.Sprint("b", 1+random.IntN(commits)), fmt.Sprint("b", 1+random.IntN(commits))
		fork, err := gitrepo.FindFork(repo.Dir, base, head)
		must(t, err)
		want := []string{""}
		if output, err := gittest.Git(repo.Dir, "merge-base", "--all", base, head); err == nil {
			want = strings.Fields(output)
		}
		if !slices.Contains(want, fork.Point) {
			t.Errorf("%s and %s: got %q, want one of %q", base, head, fork.Point, want)
		}
	}
}

func TestARemoteHasNoFork(t *testing.T) {
	server := gittest.New(t, files{"a": "a"}).ServeHTTP(t, gittest.Access{})
	if _, err := gitrepo.FindFork(server.URL, "main", ""); !errors.Is(err, gitrepo.ErrRemote) || server.Listings() > 0 {
		t.Errorf("got %v after %d requests", err, server.Listings())
	}
}
