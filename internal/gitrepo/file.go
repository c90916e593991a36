package gitrepo

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// A node is its own fs.DirEntry.

func (n *node) Name() string               { return path.Base(n.path) }
func (n *node) IsDir() bool                { return n.list != nil }
func (n *node) Type() fs.FileMode          { return n.fileMode().Type() }
func (n *node) Info() (fs.FileInfo, error) { return n.infoAs(n.Name()) }

func (n *node) fileMode() fs.FileMode {
	switch {
	case n.IsDir():
		return fs.ModeDir | 0o755
	case n.mode == filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case n.mode == filemode.Executable:
		return 0o755
	}
	return 0o644
}

// infoAs takes a name because a file that is reached through a link has the link's name.
func (n *node) infoAs(name string) (_ fs.FileInfo, err error) {
	info := fileInfo{name: name, mode: n.fileMode()}
	if !n.IsDir() {
		info.size, err = n.checkout.objects.size(n.hash)
	}
	return info, n.unreadable(err)
}

func (n *node) entries() ([]fs.DirEntry, error) {
	if !n.IsDir() {
		return nil, errors.New("not a directory")
	}
	l, err := n.list()
	if err != nil {
		return nil, err
	}
	entries := make([]fs.DirEntry, len(l.entries))
	for i := range entries {
		entries[i] = l.node(i)
	}
	return entries, nil
}

func (n *node) open(name string) (fs.File, error) {
	f := &file{node: n, name: name}
	if !n.IsDir() {
		return f, nil
	}
	entries, err := n.entries()
	return &folder{file: f, unread: entries}, err
}

type fileInfo struct {
	name string
	mode fs.FileMode
	size int64
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

// A file is unpacked on the first read, so that a caller can check its size cheaply.
type file struct {
	node   *node
	name   string
	reader io.Reader
}

func (f *file) Stat() (fs.FileInfo, error) { return f.node.infoAs(f.name) }
func (f *file) Close() error               { return nil }

func (f *file) Read(p []byte) (int, error) {
	if f.reader == nil {
		data, err := f.node.content()
		if err != nil {
			return 0, &fs.PathError{Op: "read", Path: f.node.path, Err: err}
		}
		f.reader = bytes.NewReader(data)
	}
	return f.reader.Read(p)
}

type folder struct {
	*file
	unread []fs.DirEntry
}

func (f *folder) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(f.unread) {
		count = len(f.unread)
	}
	entries := f.unread[:count:count]
	f.unread = f.unread[count:]
	return entries, nil
}
