package gitrepo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// OpenWorkTree opens the repository that holds a file or folder. It also returns the slash-separated path of that
// file or folder in the repository. Checkout then accepts revisions such as origin/main or HEAD~2 too.
func OpenWorkTree(path string, options Options) (_ *Repo, within string, _ error) {
	absolute, err := filepath.Abs(path)
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute)
	}
	if err != nil {
		return nil, "", err
	}
	root, found := WorkTree(absolute)
	if !found {
		return nil, "", fmt.Errorf("%s is not inside a git repository", path)
	}
	if within, err = filepath.Rel(root, absolute); err != nil {
		return nil, "", err
	}
	repo, err := newRepo(&transport.Endpoint{Protocol: "file", Path: root}, options)
	return repo, filepath.ToSlash(within), err
}

// WorkTree returns the top of the git work tree that holds an absolute path.
func WorkTree(path string) (top string, found bool) {
	for !exists(filepath.Join(path, ".git")) {
		if path == filepath.Dir(path) {
			return "", false
		}
		path = filepath.Dir(path)
	}
	return path, true
}

// IsBare reports whether a folder is a repository with no work tree.
func IsBare(dir string) bool {
	return exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects")) && exists(filepath.Join(dir, "refs"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// A localRepo is read in place, with no cache.
type localRepo struct {
	gitDir  string
	mu      sync.Mutex
	storage localStorage
}

// openLocal avoids git.PlainOpen, which refuses settings such as extensions.worktreeConfig that do not matter to a
// reader.
func openLocal(path string) (*localRepo, error) {
	gitDir := filepath.Join(path, ".git")
	if !exists(gitDir) {
		gitDir = path
	}
	if pointer, err := os.ReadFile(gitDir); err == nil { // a linked work tree, or a submodule
		gitDir = relativeTo(path, strings.TrimPrefix(string(pointer), "gitdir:"))
	}
	if !exists(filepath.Join(gitDir, "HEAD")) {
		return nil, errors.New("no git repository is there")
	}
	commonDir := gitDir
	if pointer, err := os.ReadFile(filepath.Join(gitDir, "commondir")); err == nil {
		commonDir = relativeTo(gitDir, string(pointer))
	}
	storage := openLocalStorage(dotgit.NewRepositoryFilesystem(osfs.New(gitDir), osfs.New(commonDir)))
	if config, err := storage.Config(); err == nil && config.Raw.Section("extensions").Option("objectformat") == "sha256" {
		return nil, errSHA256
	}
	return &localRepo{gitDir: gitDir, storage: storage}, nil
}

func relativeTo(dir, path string) string {
	if path = strings.TrimSpace(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (l *localRepo) refs() (*Refs, error) {
	all, err := l.storage.IterReferences()
	if err != nil {
		return nil, err
	}
	refs := &Refs{commits: map[string]plumbing.Hash{}}
	return refs, all.ForEach(func(ref *plumbing.Reference) error {
		// An unborn branch, or a tag of something other than a commit, names nothing that we can use.
		if target, err := l.repository().Reference(ref.Name(), true); err == nil {
			if commit, err := readCommit(l, target.Hash()); err == nil {
				refs.commits[ref.Name().String()] = commit.Hash
			}
		}
		return nil
	})
}

func (l *localRepo) resolve(ref string) (plumbing.Hash, error) {
	if plumbing.IsHash(ref) {
		return plumbing.NewHash(ref), nil
	}
	refs, err := l.refs()
	if err != nil {
		return plumbing.ZeroHash, err
	}
	commit, err := refs.Resolve(ref)
	// go-git would take a word such as "face" for an abbreviated hash, and ignores a reflog suffix such as @{1}.
	isRevision := MayAbbreviate(ref) || strings.Trim(ref, "0123456789abcdef") != "" && !strings.ContainsAny(ref, "{:")
	if errors.Is(err, errNoSuchRef) && isRevision {
		if hash, revisionErr := l.repository().ResolveRevision(plumbing.Revision(ref)); revisionErr == nil {
			return *hash, nil
		}
	}
	if err != nil && exists(filepath.Join(l.gitDir, "shallow")) {
		err = fmt.Errorf("%w; the clone is shallow, so fetch that ref first", err)
	}
	return plumbing.NewHash(commit), err
}

func (l *localRepo) repository() *git.Repository { return &git.Repository{Storer: l.storage} }

func (l *localRepo) read(hash plumbing.Hash) (*plumbing.MemoryObject, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return inMemory(l.storage.EncodedObject(plumbing.AnyObject, hash))
}

func (l *localRepo) size(hash plumbing.Hash) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.storage.EncodedObjectSize(hash)
}
