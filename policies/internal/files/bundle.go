package files

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

func isBundle(name string) bool {
	return strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".tgz")
}

// addBundle reads what `opa build` writes. OPA's own reader would parse the
// modules itself, in one version of Rego and from UTF-8 alone.
func (c *collector) addBundle(name string, from io.Reader) error {
	unzipped, err := gzip.NewReader(from)
	if err != nil {
		return fmt.Errorf("%s is not an OPA bundle: %w", name, err)
	}
	archive := tar.NewReader(unzipped)
	for size := int64(0); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum comes after the archive's end.
			if _, err = io.Copy(io.Discard, io.LimitReader(unzipped, maxBytes)); err == nil {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("%s is damaged: %w", name, err)
		}
		if size += entry.Size; size > maxBytes {
			return fmt.Errorf("%s: %w", name, errTooLarge)
		}
		at := path.Clean("/" + entry.Name)
		if entry.Typeflag == tar.TypeDir || strings.Contains(at, "/.") || !c.wanted(path.Base(at)) {
			continue
		}
		if entry.Typeflag != tar.TypeReg {
			return fmt.Errorf("%s: %s is a link; a bundle must hold the file itself", name, at[1:])
		}
		if err := c.add(name+at, path.Dir(at[1:]), archive); err != nil {
			return err
		}
	}
}
