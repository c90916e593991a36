package gitrepo

import (
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// ErrRemote is FindFork's error for a repository on another machine, whose history is never fetched.
var ErrRemote = errors.New("the history of a remote repository is not read")

// A Fork is two commits and their merge base.
type Fork struct {
	Base, Head string
	// Point is the merge base. It is empty if the commits have no common ancestor, or a shallow clone lacks it.
	Point string
}

// FindFork finds the merge base of base and head. An empty head is HEAD. The location is a file URL, a bare
// repository, or a file or folder in a work tree.
func FindFork(location, base, head string) (Fork, error) {
	local, err := openHistory(location)
	if err != nil {
		return Fork{}, err
	}
	var tips [2]*object.Commit
	for i, ref := range []string{base, head} {
		hash, err := local.resolve(ref)
		if err == nil {
			tips[i], err = readCommit(local, hash)
		}
		if err != nil {
			return Fork{}, err
		}
	}
	point, err := mergeBase(local, tips[0], tips[1])
	return Fork{Base: tips[0].Hash.String(), Head: tips[1].Hash.String(), Point: point}, err
}

func openHistory(location string) (*localRepo, error) {
	var (
		repo *Repo
		err  error
	)
	switch {
	case IsURL(location):
		repo, err = Open(location, Options{})
	case IsBare(location):
		return openLocal(location)
	default:
		repo, _, err = OpenWorkTree(location, Options{})
	}
	if err != nil {
		return nil, err
	}
	if !repo.isLocal() {
		return nil, ErrRemote
	}
	return openLocal(repo.endpoint.Path)
}

// reach records from which of the two commits a commit can be reached.
type reach uint8

const (
	fromBase reach = 1 << iota
	fromHead
	// fromShared marks the ancestors of a common ancestor, which cannot be the merge base.
	fromShared
)

// mergeBase walks back from both commits, newest first, until the walks meet. go-git's MergeBase reads the whole
// history, and fails on a shallow clone.
func mergeBase(objects store, base, head *object.Commit) (string, error) {
	reached := map[plumbing.Hash]reach{base.Hash: fromBase}
	reached[head.Hash] |= fromHead
	queue := []*object.Commit{base, head}
	var shared []*object.Commit
	superseded := func(c *object.Commit) bool { return reached[c.Hash]&fromShared != 0 }
	open := func(c *object.Commit) bool { return !superseded(c) }

	// Dates can tie or run backwards. So while there are several candidates, keep walking to see if one is an
	// ancestor of another.
	for slices.ContainsFunc(queue, open) || len(shared) > 1 && len(queue) > 0 {
		commit := slices.MaxFunc(queue, func(a, b *object.Commit) int { return a.Committer.When.Compare(b.Committer.When) })
		queue = slices.DeleteFunc(queue, func(c *object.Commit) bool { return c.Hash == commit.Hash })
		passed := reached[commit.Hash]
		if passed == fromBase|fromHead {
			shared = append(shared, commit)
			passed |= fromShared
		}
		for _, hash := range commit.ParentHashes {
			if reached[hash]&passed == passed {
				continue
			}
			reached[hash] |= passed
			if parent, err := readCommit(objects, hash); err == nil {
				queue = append(queue, parent)
			} else if !errors.Is(err, plumbing.ErrObjectNotFound) {
				return "", err
			}
		}
		shared = slices.DeleteFunc(shared, superseded)
	}
	if len(shared) == 0 {
		return "", nil
	}
	return shared[0].Hash.String(), nil
}
