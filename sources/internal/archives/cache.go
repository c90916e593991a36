// Package archives keeps downloaded charts and artifacts on disk.
package archives

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gitopsctl/gitopsctl/internal/cachedir"
)

const (
	// maxCacheSize bounds the archives in one folder.
	maxCacheSize = 256 << 20
	// maxUnpackedSize is above what a chart or an artifact may have.
	maxUnpackedSize = 300 << 20
)

// Cache is a folder of .tar.gz archives. The zero value keeps nothing.
type Cache struct{ dir string }

// In returns the cache of a kind of archive, within the cache directory. That may be empty.
func In(cacheDir, kind string) Cache {
	if cacheDir == "" {
		return Cache{}
	}
	return Cache{dir: filepath.Join(cacheDir, kind, "v1")}
}

func (c Cache) file(key []string) string {
	return filepath.Join(c.dir, fmt.Sprintf("%x.tgz", sha256.Sum256(fmt.Appendf(nil, "%q", key))))
}

// Store adds an archive. The key must always name the same content.
func (c Cache) Store(key []string, packed []byte) {
	// A cache that cannot be written only costs time.
	if c.dir != "" && isIntact(packed) && cachedir.Write(c.file(key), packed) == nil {
		cachedir.Trim(c.dir, cachedir.Limits{Bytes: maxCacheSize})
	}
}

// Read returns an archive if it is there and whole, and marks it as used.
func (c Cache) Read(key []string) (packed []byte, found bool) {
	if c.dir == "" {
		return nil, false
	}
	file := c.file(key)
	packed, err := os.ReadFile(file)
	if err != nil || !isIntact(packed) {
		return nil, false
	}
	cachedir.MarkUsed(file)
	return packed, true
}

// isIntact checks an archive against gzip's own checksum.
func isIntact(packed []byte) bool {
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return false
	}
	_, err = io.CopyN(io.Discard, unpacked, maxUnpackedSize)
	return errors.Is(err, io.EOF)
}
