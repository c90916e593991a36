// Package cachedir writes and trims the folders in which fetched and rendered content is cached.
//
// Several processes may use a folder at once. A file's modification time is the time of its last use.
// An entry is the files whose names differ only in their extension, and is removed as a whole.
package cachedir

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

const (
	temporaryPrefix = "tmp-"
	// abandonedAge is the age at which an unchanged temporary file is assumed to belong to a killed process.
	abandonedAge = time.Hour
)

// CreateTemp creates a file that the caller fills and then renames into place. Trim leaves it alone for an hour after its last write.
func CreateTemp(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, temporaryPrefix)
}

// Write replaces a file, so that another process sees either the old content or the new.
// It does not wait for the disk, so a reader must check for damage.
func Write(path string, data []byte) error {
	file, err := CreateTemp(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errlist.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// MarkUsed makes a file's entry the last that Trim removes.
func MarkUsed(path string) {
	_ = os.Chtimes(path, time.Time{}, time.Now()) // At worst, the entry is removed early.
}

// Limits bound a folder. A zero field sets no limit.
type Limits struct {
	Bytes  int64
	Unused time.Duration
}

// Trim removes the entries that have gone unused for too long, and then the least recently used ones until the rest fit.
// It returns the paths of their files. A file that cannot be removed is tried again next time.
func Trim(dir string, limits Limits) (removed []string) {
	entries, abandoned := scan(dir)
	slices.SortFunc(entries, func(a, b *entry) int { return b.used.Compare(a.used) })
	var total int64
	for _, e := range entries {
		total += e.bytes
		// Removing an empty file, such as a lock, would gain nothing.
		tooLarge := limits.Bytes > 0 && total > limits.Bytes && e.bytes > 0
		tooOld := limits.Unused > 0 && time.Since(e.used) > limits.Unused
		if tooLarge || tooOld {
			removed = append(removed, e.paths...)
		}
	}
	for _, path := range slices.Concat(abandoned, removed) {
		_ = os.Remove(path)
	}
	return removed
}

type entry struct {
	paths []string
	bytes int64
	used  time.Time
}

// scan returns a folder's entries, and the temporary files that killed processes have left.
func scan(dir string) (entries []*entry, abandoned []string) {
	byName := map[string]*entry{}
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			continue // Another process has removed the file since.
		}
		path := filepath.Join(dir, file.Name())
		if strings.HasPrefix(file.Name(), temporaryPrefix) {
			if time.Since(info.ModTime()) > abandonedAge {
				abandoned = append(abandoned, path)
			}
			continue
		}
		name := strings.TrimSuffix(file.Name(), filepath.Ext(file.Name()))
		e := byName[name]
		if e == nil {
			e = &entry{}
			byName[name], entries = e, append(entries, e)
		}
		e.paths, e.bytes = append(e.paths, path), e.bytes+info.Size()
		if info.ModTime().After(e.used) {
			e.used = info.ModTime()
		}
	}
	return entries, abandoned
}
