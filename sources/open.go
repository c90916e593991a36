package sources

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

// Open returns the source at location: a directory, a file, a git URL or a
// chart repository. It reads nothing yet, and each Render reads afresh.
func Open(location string, options Options) (Source, error) {
	if options.Restricted {
		return nil, fmt.Errorf("%s is a local path, which is not allowed here; give an https or ssh URL", location)
	}
	return &source{options: options, fetch: func(context.Context) (tree.Path, string, error) {
		top, err := tree.Local(location)
		return top, "", err
	}}, nil
}

type source struct {
	options Options
	// fetch returns the top of the source, and its revision if it has one.
	fetch func(context.Context) (top tree.Path, revision string, err error)
}

func (s *source) Render(ctx context.Context, target Target) (*Revision, error) {
	top, id, err := s.fetch(ctx)
	if err != nil {
		return nil, err
	}
	start := top
	if s.options.Path != "" {
		// Flux writes paths as ./apps, and some people as /apps.
		if start, err = top.Join(strings.TrimLeft(filepath.ToSlash(s.options.Path), "/")); err != nil {
			return nil, fmt.Errorf("cannot read the path %q in the source: %w", s.options.Path, err)
		}
	}
	revision, err := render(ctx, start, s.options, target)
	if err != nil {
		return nil, err
	}
	if revision.ID = id; id == "" {
		revision.ID = top.Digest()
	}
	return revision, nil
}
