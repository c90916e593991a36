package gitrepo

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/object"
	"k8s.io/utils/lru"
)

// A repository may have a folder for each of its units. If every unit decoded their common parent folder, the cost
// of a commit would be quadratic in the number of units. So large folders are cached.

// largeFolder is the number of entries from which a folder is worth remembering.
const largeFolder = 100

// largeFolders has sorted entries, by the folder's hash.
var largeFolders = lru.New(16)

// A listing is the content of a folder. It makes nodes only for the entries that are reached.
type listing struct {
	folder *node
	// entries are sorted by name, and may be shared.
	entries []object.TreeEntry

	mu      sync.Mutex
	reached map[int]*node
}

func (n *node) readFolder() (*listing, error) {
	entries, err := n.sortedEntries()
	return &listing{folder: n, entries: entries, reached: map[int]*node{}}, err
}

func (n *node) sortedEntries() ([]object.TreeEntry, error) {
	objects, hash := n.checkout.objects, n.hash
	if entries, ok := largeFolders.Get(hash); ok {
		// Knowing a hash must not be enough to list another repository's folder.
		if _, err := objects.size(hash); err != nil {
			return nil, n.unreadable(err)
		}
		return entries.([]object.TreeEntry), nil
	}
	encoded, err := objects.read(hash)
	if err != nil {
		return nil, n.unreadable(err)
	}
	tree, err := object.DecodeTree(nil, encoded)
	if err != nil {
		return nil, err
	}
	for _, entry := range tree.Entries {
		if entry.Name == "" || entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/") {
			return nil, fmt.Errorf("the commit has a file with the illegal name %q", entry.Name)
		}
	}
	slices.SortFunc(tree.Entries, func(a, b object.TreeEntry) int { return strings.Compare(a.Name, b.Name) })
	if len(tree.Entries) >= largeFolder {
		largeFolders.Add(hash, tree.Entries)
	}
	return tree.Entries, nil
}

func (l *listing) node(i int) *node {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reached[i] == nil {
		entry := l.entries[i]
		l.reached[i] = l.folder.checkout.newNode(path.Join(l.folder.path, entry.Name), entry.Mode, entry.Hash)
	}
	return l.reached[i]
}

func (n *node) child(name string) (*node, error) {
	if !n.IsDir() {
		return nil, fs.ErrNotExist
	}
	l, err := n.list()
	if err != nil {
		return nil, err
	}
	i, found := slices.BinarySearchFunc(l.entries, name, func(e object.TreeEntry, name string) int { return strings.Compare(e.Name, name) })
	if !found {
		return nil, fs.ErrNotExist
	}
	return l.node(i), nil
}
