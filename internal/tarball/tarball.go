// Package tarball unpacks a .tar.gz archive into memory.
package tarball

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
)

const (
	maxSize    = 256 << 20
	headerSize = 512
)

// Files returns the content of each regular file, by its name. No name leads out of the archive.
func Files(packed []byte) (map[string][]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("it is not a .tar.gz archive: %w", err)
	}
	files, archive, size := map[string][]byte{}, tar.NewReader(unzipped), int64(0)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err == nil {
			if size += headerSize + min(header.Size, maxSize); size > maxSize {
				return nil, fmt.Errorf("the archive is larger than the limit of %d MiB", maxSize>>20)
			}
			if header.Typeflag == tar.TypeReg {
				files[path.Clean("/" + header.Name)[1:]], err = io.ReadAll(archive)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("the archive is damaged: %w", err)
		}
	}
}
