package sources

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/gitopsctl/gitopsctl/sources/internal/fetch"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

// Files are the files of a source, as they are before any rendering. Their names are
// slash-separated, from the top of the source. It is safe for concurrent use.
type Files struct {
	mu       sync.Mutex
	top      tree.Path
	revision string
}

// OpenFiles fetches a source that is not a packaged chart. It ignores options.Path.
func OpenFiles(ctx context.Context, location string, options Options) (*Files, error) {
	opened, err := Open(location, options)
	if err != nil {
		return nil, err
	}
	content, err := opened.(*source).fetcher.Fetch(ctx)
	if err != nil {
		return nil, err
	}
	files, ok := content.(fetch.Files)
	if !ok {
		return nil, errors.New("the source is a packaged chart, and its files cannot be read one by one")
	}
	return &Files{top: files.Root, revision: files.Revision}, nil
}

// Revision is the commit or the digest that was fetched. It is empty for a directory.
func (f *Files) Revision() string { return f.revision }

// Read returns the content of a file. The error matches fs.ErrNotExist if there is none.
func (f *Files) Read(name string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := f.find(name)
	if err != nil {
		return nil, err
	}
	return file.Read()
}

// List returns the names of all the files at or below name, in the order of a walk.
// It lists a symbolic link as a file, and does not follow it.
func (f *Files) List(name string) ([]string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	start, err := f.find(name)
	if err != nil {
		return nil, err
	}
	return listFiles(start, path.Clean(strings.TrimLeft(name, "/")), nil)
}

func (f *Files) find(name string) (tree.Path, error) {
	found, err := f.top.Join(strings.TrimLeft(name, "/"))
	if err != nil {
		return tree.Path{}, fmt.Errorf("%s: %w", name, err)
	}
	return found, nil
}

func listFiles(at tree.Path, name string, names []string) ([]string, error) {
	if !at.IsDir() {
		return append(names, name), nil
	}
	entries, err := at.Entries()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.IsLink() || !entry.IsDir() {
			names = append(names, path.Join(name, entry.Name))
			continue
		}
		dir, err := entry.Path()
		if err == nil {
			names, err = listFiles(dir, path.Join(name, entry.Name), names)
		}
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}
