package tree

import (
	"io/fs"
	"maps"
	"path"
	"slices"
)

// File is a file in memory.
type File struct {
	Content []byte
	// Origin, if set, is shown in place of the file's name.
	Origin string
}

// InMemory returns the top of a tree that holds only the given files. Its paths are shown after prefix.
func InMemory(files map[string]File, prefix string) Path {
	return New(nil, prefix).withOverlay(files, nil)
}

// With returns the directory p with more files, which replace any of the same name. Their names start at p.
func (p Path) With(files map[string]File) Path { return p.withOverlay(files, p.tree.files) }

func (p Path) withOverlay(files map[string]File, below fileSystem) Path {
	o := overlay{below: below, contents: map[string][]byte{}, dirs: map[string]map[string]fs.FileMode{p.name: {}}}
	top := p.through(o)
	top.tree.origins = map[string]string{}
	for name, file := range files {
		name = path.Join(p.name, path.Clean("/"+name))
		if o.contents[name] = file.Content; file.Origin != "" {
			top.tree.origins[name] = file.Origin
		}
		for mode := fs.FileMode(0); name != p.name; name, mode = path.Dir(name), fs.ModeDir {
			if o.dirs[path.Dir(name)] == nil {
				o.dirs[path.Dir(name)] = map[string]fs.FileMode{}
			}
			o.dirs[path.Dir(name)][path.Base(name)] = mode
		}
	}
	return top
}

// overlay lays files in memory over other files.
type overlay struct {
	// below is nil if there are no other files.
	below    fileSystem
	contents map[string][]byte
	dirs     map[string]map[string]fs.FileMode
}

func (o overlay) typeOf(name string) (fs.FileMode, error) {
	switch _, isFile := o.contents[name]; {
	case o.dirs[name] != nil:
		return fs.ModeDir, nil
	case isFile:
		return 0, nil
	case o.below == nil:
		return 0, fs.ErrNotExist
	}
	return o.below.typeOf(name)
}

func (o overlay) readDir(name string) ([]dirEntry, error) {
	modes := map[string]fs.FileMode{}
	if o.below != nil {
		listed, err := o.below.readDir(name)
		if o.dirs[name] == nil {
			return listed, err
		}
		// An error means that only the overlay has the directory.
		for _, entry := range listed {
			modes[entry.name] = entry.mode
		}
	}
	maps.Copy(modes, o.dirs[name])
	var entries []dirEntry
	for _, name := range slices.Sorted(maps.Keys(modes)) {
		entries = append(entries, dirEntry{name, modes[name]})
	}
	return entries, nil
}

func (o overlay) readLink(name string) (string, error) {
	if o.below == nil {
		return "", fs.ErrInvalid
	}
	return o.below.readLink(name)
}

func (o overlay) readFile(name string) ([]byte, error) {
	switch content, isFile := o.contents[name]; {
	case isFile:
		return content, nil
	case o.below == nil:
		return nil, fs.ErrNotExist
	}
	return o.below.readFile(name)
}
