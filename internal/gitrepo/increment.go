package gitrepo

import (
	"bytes"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
)

// An increment is a pack of the objects that a commit adds to a base commit. The base is always a whole pack, so
// an entry depends on at most one other. If anything goes wrong with an increment, the commit is fetched whole.

const (
	// minBaseObjects is the smallest base worth using. Below that size a whole fetch is as quick.
	minBaseObjects = 200
	// maxIncrementBytes bounds an increment, which is unpacked in memory.
	maxIncrementBytes = 8 << 20
	// A base is no longer used once an increment has more than a quarter as many objects.
	baseToIncrement = 4
)

// nextBase is the file that names the commit on which to fetch the next increment.
func (c cache) nextBase() string { return filepath.Join(c.dir, c.key+baseFile) }

func (c cache) setNextBase(whole *pack, commit plumbing.Hash) {
	if whole.count() >= minBaseObjects {
		_ = os.WriteFile(c.nextBase(), []byte(commit.String()), 0o600) // without it, the next fetch is whole
	}
}

// readHash returns the hash that follows prefix in a file. If the file is missing or damaged, the hash matches no
// entry.
func readHash(path, prefix string) plumbing.Hash {
	text, _ := os.ReadFile(path)
	hash, found := strings.CutPrefix(string(text), prefix)
	if !found {
		return plumbing.ZeroHash
	}
	return plumbing.NewHash(hash)
}

// fetchIncrement returns nil if the commit has to be fetched whole.
func (c cache) fetchIncrement(ctx context.Context, commit string, from *session) store {
	baseCommit := readHash(c.nextBase(), "")
	base := c.open(baseCommit, wholeFile)
	var thin bytes.Buffer
	if base == nil || from.downloadSince(ctx, commit, baseCommit, &thin) != nil {
		return nil
	}
	received := increment{memory.NewStorage(), base}
	if received.unpack(&thin) != nil || !received.isComplete() {
		return nil
	}
	added, hash, err := c.save(commit, incrementFile, received.pack)
	if err != nil || os.WriteFile(c.path(hash, baseFile), []byte(added.checksum.String()+baseCommit.String()), 0o600) != nil {
		return nil
	}
	if added.count()*baseToIncrement > base.count() {
		os.Remove(c.nextBase())
	}
	return layered{added, base}
}

// increment holds the objects of a thin pack, whose deltas may be on those of the base.
type increment struct {
	*memory.Storage
	base *pack
}

func (i increment) EncodedObject(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	if i.Objects[hash] == nil && i.base.has(hash) {
		return i.base.read(hash)
	}
	return i.Storage.EncodedObject(kind, hash)
}

func (i increment) unpack(thin io.Reader) error {
	parser, err := packfile.NewParserWithStorage(packfile.NewScanner(thin), i)
	if err == nil {
		_, err = parser.Parse()
	}
	return err
}

// isComplete checks that every object is in the increment or the base. A server may wrongly assume that the client
// has more than the base.
func (i increment) isComplete() bool {
	lacks := func(hash plumbing.Hash) bool { return i.Objects[hash] == nil && !i.base.has(hash) }
	for _, encoded := range i.Commits {
		if commit, err := object.DecodeCommit(nil, encoded); err != nil || lacks(commit.TreeHash) {
			return false
		}
	}
	for _, encoded := range i.Trees {
		tree, err := object.DecodeTree(nil, encoded)
		if err != nil || slices.ContainsFunc(tree.Entries, func(e object.TreeEntry) bool { return e.Mode != filemode.Submodule && lacks(e.Hash) }) {
			return false
		}
	}
	return true
}

// pack writes the objects with no deltas, so that the pack can be indexed by itself.
func (i increment) pack(to io.Writer) error {
	_, err := packfile.NewEncoder(to, i.Storage, false).Encode(slices.Collect(maps.Keys(i.Objects)), 0)
	return err
}

// layered is the store of an entry that is an increment.
type layered struct{ added, base *pack }

func (l layered) holder(hash plumbing.Hash) *pack {
	if l.added.has(hash) {
		return l.added
	}
	return l.base
}

func (l layered) read(hash plumbing.Hash) (*plumbing.MemoryObject, error) {
	return l.holder(hash).read(hash)
}

func (l layered) size(hash plumbing.Hash) (int64, error) { return l.holder(hash).size(hash) }
