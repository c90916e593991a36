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
// slash-separated, from the top of the source. It takes them not to change, and is safe for concurrent use.
type Files struct {
	// mu is shared with the Files that are assembled from these.
	mu       *sync.Mutex
	top      tree.Path
	revision string
	answers  tree.Reads
	// filtered are the Files that Assemble has made, by their patterns.
	filtered map[string]*Files
}

// OpenFiles fetches a source that is not a packaged chart. It ignores options.Path and options.Artifact.
func OpenFiles(ctx context.Context, location string, options Options) (*Files, error) {
	opened, err := open(location, options)
	if err != nil {
		return nil, err
	}
	content, err := opened.fetcher.Fetch(ctx)
	if err != nil {
		return nil, err
	}
	files, ok := content.(fetch.Files)
	if !ok {
		return nil, errors.New("the source is a packaged chart, and its files cannot be read one by one")
	}
	return &Files{mu: &sync.Mutex{}, top: files.Root, revision: files.Revision, answers: tree.Reads{}, filtered: map[string]*Files{}}, nil
}

// Assemble returns the files as a render with these options sees them.
func (f *Files) Assemble(artifact ArtifactOptions) *Files {
	f.mu.Lock()
	defer f.mu.Unlock()
	addsFiles := len(artifact.Files) > 0 || artifact.OnlyFiles
	if !addsFiles && !artifact.IgnoreAsFlux {
		return f
	}
	if known := f.filtered[artifact.Ignore]; known != nil && !addsFiles {
		return known
	}
	assembled := &Files{mu: f.mu, top: artifact.assemble(f.top), revision: f.revision, answers: tree.Reads{}, filtered: map[string]*Files{}}
	if !addsFiles {
		f.filtered[artifact.Ignore] = assembled
	}
	return assembled
}

// Revision is the commit or the digest that was fetched. It is empty for a directory.
func (f *Files) Revision() string { return f.revision }

// Matches reports whether a render of these files would read just what another render did.
func (f *Files) Matches(inputs Inputs) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.top.Matches(inputs.Reads, f.answers)
}

// IsDir reports whether name is a directory. The error matches fs.ErrNotExist if there is no such file.
func (f *Files) IsDir(name string) (bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	found, err := f.find(name)
	return found.IsDir(), err
}

// Read returns a file. The error matches fs.ErrNotExist if there is none.
func (f *Files) Read(name string) (File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := f.find(name)
	if err != nil {
		return File{}, err
	}
	content, err := file.Read()
	return File{Content: content, Origin: file.String()}, err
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
