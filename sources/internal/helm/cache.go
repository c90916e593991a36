package helm

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

// maxCacheSize bounds the chart archives that are kept on disk.
const maxCacheSize = 256 << 20

// readCached returns an archive if it is there and whole, and marks it as used.
func readCached(file string) (packed []byte, found bool) {
	packed, err := os.ReadFile(file)
	if err != nil || !isIntact(packed) {
		return nil, false
	}
	_ = os.Chtimes(file, time.Time{}, time.Now()) // at worst it is evicted early
	return packed, true
}

// isIntact checks an archive against gzip's own checksum.
func isIntact(packed []byte) bool {
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return false
	}
	_, err = io.CopyN(io.Discard, unpacked, 2*maxChartSize)
	return errors.Is(err, io.EOF)
}

// storeCached adds an archive, and then trims its folder to limit bytes.
func storeCached(file string, data []byte, limit int64) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(file), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	if err := errlist.Join(err, temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return errlist.Join(os.Rename(temporary.Name(), file), evict(filepath.Dir(file), limit))
}

// evict removes the files that have gone unused for longest, until the rest fit in limit bytes.
func evict(dir string, limit int64) error {
	entries, err := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		// Another process may have evicted the file since.
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if limit -= file.Size(); limit < 0 {
			err = errlist.Join(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return err
}
