package runner

import (
	"context"
	"reflect"
	"sync"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/schedule"
	"github.com/gitopsctl/gitopsctl/sources"
)

// CachedSource renders once for all that an attempt and its drift checks do. It
// renders again only if the cluster's version or APIs have changed.
type CachedSource struct {
	source sources.Source

	mu       sync.Mutex
	target   sources.Target
	revision *sources.Revision
}

// Cache wraps a source that is pinned to one commit.
func Cache(source sources.Source) *CachedSource { return &CachedSource{source: source} }

// Render implements sources.Source.
func (c *CachedSource) Render(ctx context.Context, target sources.Target) (*sources.Revision, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	if c.revision == nil || !reflect.DeepEqual(c.target, target) {
		c.target = target
		c.revision, err = c.source.Render(ctx, target)
	}
	return c.revision, err
}

// last returns the latest render, or nil, and the target that it was for.
func (c *CachedSource) last() (*sources.Revision, sources.Target) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.revision, c.target
}

// EmptySource has no objects, so syncing a unit to it deletes the unit's objects.
type EmptySource struct{}

// Render implements sources.Source.
func (EmptySource) Render(context.Context, sources.Target) (*sources.Revision, error) {
	return &sources.Revision{ID: schedule.DeletionCommit}, nil
}
