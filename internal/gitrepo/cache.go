package gitrepo

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/gofrs/flock"
	"k8s.io/utils/lru"

	"github.com/gitopsctl/gitopsctl/internal/cachedir"
	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

// cacheVersion names the layout: KEY.lock, and for each commit the files below.
const cacheVersion = "v1"

var cacheLimits = cachedir.Limits{Bytes: 2 << 30, Unused: 14 * 24 * time.Hour}

// An entry's files are named KEY-COMMIT, with these extensions. An entry has either a whole pack or an increment.
const (
	wholeFile = ".pack"
	indexFile = ".idx"
	// incrementFile is a pack of what the commit adds to the one named in its baseFile.
	incrementFile = ".part"
	// baseFile names an increment's base commit. It starts with the increment's checksum, because a crash may
	// leave it beside a different increment.
	baseFile = ".base"
)

// openPacks keeps packs open, so that units which share a commit do not each verify its checksum.
var openPacks = lru.New(8)

// A cache holds the fetched commits of one repository, in a folder shared with others.
type cache struct{ dir, key string }

func (r *Repo) cache() (cache, error) {
	dir := r.options.CacheDir
	if dir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return cache{}, fmt.Errorf("no folder for the git cache: %w", err)
		}
		dir = filepath.Join(user, "gitopsctl", "git")
	}
	// The key includes the credentials, so that knowing a commit's hash is not enough to read what another caller
	// fetched.
	c := r.options.Credentials
	if c.GitHubApp != nil {
		c.Password = c.GitHubApp.Identity // its tokens change
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %t", []string{
		r.URL(), c.Username, c.Password, c.BearerToken, string(c.SSHKey), string(c.ClientKey), c.Proxy,
	}, r.options.Isolated))
	return cache{dir: filepath.Join(dir, cacheVersion), key: fmt.Sprintf("%x", key[:16])}, nil
}

func (c cache) path(commit plumbing.Hash, extension string) string {
	return filepath.Join(c.dir, c.key+"-"+commit.String()+extension)
}

// get returns the pack with a commit, which may be abbreviated. A missing or damaged entry is fetched.
func (c cache) get(ctx context.Context, commit string, from *session) (store, plumbing.Hash, error) {
	commit = strings.ToLower(commit)
	if p, hash := c.lookUp(commit); p != nil {
		return p, hash, nil
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, plumbing.ZeroHash, fmt.Errorf("the git cache: %w", err)
	}
	// The lock only avoids duplicate fetches, within and across processes. Correctness does not need it, because
	// entries are renamed into place.
	lock := flock.New(filepath.Join(c.dir, c.key+".lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, plumbing.ZeroHash, fmt.Errorf("the git cache: %w", err)
	}
	defer lock.Close()
	if p, hash := c.lookUp(commit); p != nil {
		return p, hash, nil
	}
	cachedir.MarkUsed(lock.Path()) // This keeps Trim from removing the lock that we hold.
	// Trim before fetching, so that a full disk can recover.
	for _, path := range cachedir.Trim(c.dir, cacheLimits) {
		openPacks.Remove(path)
	}
	if err := from.open(ctx); err != nil {
		return nil, plumbing.ZeroHash, err
	}
	if objects := c.fetchIncrement(ctx, commit, from); objects != nil {
		return objects, plumbing.NewHash(commit), nil
	}
	p, hash, err := c.save(commit, wholeFile, func(to io.Writer) error { return from.download(ctx, commit, to) })
	if err != nil {
		return nil, hash, err
	}
	c.setNextBase(p, hash)
	return p, hash, nil
}

// lookUp returns a nil store for an entry that is missing or damaged.
func (c cache) lookUp(commit string) (store, plumbing.Hash) {
	hash := plumbing.NewHash(commit)
	if !plumbing.IsHash(commit) {
		hash = c.expand(commit)
	}
	if whole := c.open(hash, wholeFile); whole != nil {
		return whole, hash
	}
	if added := c.open(hash, incrementFile); added != nil {
		if base := c.open(readHash(c.path(hash, baseFile), added.checksum.String()), wholeFile); base != nil {
			return layered{added, base}, hash
		}
	}
	return nil, hash
}

func (c cache) open(commit plumbing.Hash, extension string) *pack {
	path := c.path(commit, extension)
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	remembered, _ := openPacks.Get(path)
	p, _ := remembered.(*pack)
	if p == nil || !os.SameFile(info, p.opened) || !info.ModTime().Equal(p.opened.ModTime()) || info.Size() != p.opened.Size() {
		if p, err = openPack(path, c.path(commit, indexFile)); err != nil {
			return nil
		}
		openPacks.Add(path, p)
	}
	cachedir.MarkUsed(c.path(commit, indexFile))
	return p
}

// expand returns the one cached commit that starts with prefix, or zero.
func (c cache) expand(prefix string) plumbing.Hash {
	files, _ := os.ReadDir(c.dir)
	files = slices.DeleteFunc(files, func(file os.DirEntry) bool {
		return !strings.HasPrefix(file.Name(), c.key+"-"+prefix) || filepath.Ext(file.Name()) != indexFile
	})
	if len(files) != 1 {
		return plumbing.ZeroHash
	}
	return plumbing.NewHash(strings.TrimSuffix(strings.TrimPrefix(files[0].Name(), c.key+"-"), indexFile))
}

// save stores the pack that write produces as an entry.
func (c cache) save(commit, extension string, write func(io.Writer) error) (_ *pack, hash plumbing.Hash, err error) {
	file, err := cachedir.CreateTemp(c.dir)
	if err != nil {
		return nil, hash, err
	}
	defer func() {
		if err != nil {
			file.Close()
			os.Remove(file.Name())
		}
	}()
	buffered := bufio.NewWriterSize(file, 256<<10)
	err = write(buffered)
	if diskErr := buffered.Flush(); diskErr != nil {
		err = fmt.Errorf("the git cache: %w", diskErr)
	}
	if err != nil {
		return nil, hash, err
	}
	index, err := indexPack(file)
	if err != nil {
		return nil, hash, err
	}
	p, err := newPack(file, index)
	if err != nil {
		return nil, hash, err
	}
	if hash, err = p.findCommit(commit); err != nil {
		return nil, hash, err
	}
	if err = errlist.Join(c.saveIndex(index, hash), os.Rename(file.Name(), c.path(hash, extension))); err != nil {
		return nil, hash, fmt.Errorf("the git cache: %w", err)
	}
	openPacks.Add(c.path(hash, extension), p)
	return p, hash, nil
}

func (c cache) saveIndex(index *idxfile.MemoryIndex, commit plumbing.Hash) error {
	var encoded bytes.Buffer
	if _, err := idxfile.NewEncoder(&encoded).Encode(index); err != nil {
		return err
	}
	return cachedir.Write(c.path(commit, indexFile), encoded.Bytes())
}
