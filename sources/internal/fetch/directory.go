package fetch

import (
	"context"

	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

// Directory reads a directory or a file on disk.
type Directory struct{ Path string }

// Fetch implements Fetcher.
func (d Directory) Fetch(context.Context) (Content, error) {
	root, err := tree.Local(d.Path)
	if err != nil {
		return nil, err
	}
	return Files{Root: root}, nil
}
