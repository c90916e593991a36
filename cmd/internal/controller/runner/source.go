package runner

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/schedule"
	"github.com/gitopsctl/gitopsctl/sources"
)

// CachedSource renders once for all that an attempt and its drift checks do. It
// renders again only if something that the render was told has changed.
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
	if c.revision == nil || !c.holdsFor(target) {
		c.revision, err = c.source.Render(ctx, target)
	}
	c.target = target
	return c.revision, err
}

// holdsFor reports whether the last render is also that of another target. Few renders depend on the unit's past.
func (c *CachedSource) holdsFor(target sources.Target) bool {
	for key, used := range c.revision.Draws {
		// A draw that was given before, and is left out now, has to be made anew.
		if given := target.Release.Draws[key]; (given != nil || c.target.Release.Draws[key] != nil) && !slices.Equal(given, used) {
			return false
		}
	}
	if c.revision.ReadsUpgrade && target.Release.Upgrade != c.target.Release.Upgrade {
		return false
	}
	target.Release = c.target.Release
	return reflect.DeepEqual(c.target, target)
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
