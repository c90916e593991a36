package tree

import (
	"fmt"
	"io"
	"io/fs"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
)

// fileSystem is all that a tree asks of its files. Only readFile follows a link.
// Layers wrap it to add files, to hide files, and to record what is read.
type fileSystem interface {
	// typeOf returns the type bits of a mode.
	typeOf(name string) (fs.FileMode, error)
	// readDir returns the entries ordered by name.
	readDir(name string) ([]dirEntry, error)
	readLink(name string) (string, error)
	readFile(name string) ([]byte, error)
}

type dirEntry struct {
	name string
	mode fs.FileMode
}

// standardFiles are a disk or a commit.
type standardFiles struct{ files fs.FS }

func (s standardFiles) typeOf(name string) (fs.FileMode, error) {
	if commit, isCommit := s.files.(*gitrepo.Tree); isCommit {
		return commit.TypeOf(name)
	}
	info, err := fs.Lstat(s.files, name)
	if err != nil {
		return 0, err
	}
	return info.Mode().Type(), nil
}

func (s standardFiles) readDir(name string) ([]dirEntry, error) {
	listed, err := fs.ReadDir(s.files, name)
	entries := make([]dirEntry, 0, len(listed))
	for _, entry := range listed {
		if entry.Name() != ".git" {
			entries = append(entries, dirEntry{entry.Name(), entry.Type()})
		}
	}
	return entries, err
}

func (s standardFiles) readLink(name string) (string, error) { return fs.ReadLink(s.files, name) }

func (s standardFiles) readFile(name string) ([]byte, error) {
	file, err := s.files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > MaxFileSize {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB; split it", MaxFileSize>>20)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

// through returns p in a tree whose files are read through another layer.
func (p Path) through(files fileSystem) Path {
	layered := *p.tree
	layered.files = files
	p.tree = &layered
	return p
}
