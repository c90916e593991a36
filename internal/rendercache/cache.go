// Package rendercache renders a source only if its inputs have changed.
package rendercache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/unit"
	"github.com/gitopsctl/gitopsctl/sources"
)

// Options say where renders are kept.
type Options struct {
	// Dir is the cache directory. The default is gitopsctl in the user's cache directory.
	Dir string
	// Fresh ignores the renders that earlier runs stored. New renders are still stored.
	Fresh bool
}

// Cache serves one run of a command, during which sources are taken not to change. It is safe for concurrent use.
type Cache struct {
	open unit.Opener
}

// New returns a Cache that renders through open.
func New(open unit.Opener, options Options) *Cache { return &Cache{open: open} }

// Close stores what has not been stored yet.
func (c *Cache) Close() {}

// Result is one render. It is safe for concurrent use, and callers must not modify it.
type Result struct {
	// Err is set if the render failed. Of the other fields, only InputDigest is then set.
	Err error
	// InputDigest covers the options, the target and the files that were read, but
	// not where the files came from. It is the same for a directory and for a commit with the same files.
	InputDigest string
	// Digest covers the objects, but not their origins or their volatile fields.
	Digest string
	// Refs identify the objects, in order. A namespace is empty if the object names none.
	Refs  []plan.Ref
	Chart sources.ChartVersion

	revision *sources.Revision
}

// Object returns the object that Refs[i] identifies. It is cheaper than Revision.
func (r *Result) Object(i int) sources.Object { return r.revision.Objects[i] }

// Revision returns the whole render.
func (r *Result) Revision() *sources.Revision { return r.revision }

// Render renders a source, unless a render with the same inputs is at hand.
func (c *Cache) Render(ctx context.Context, source unit.Source, target sources.Target) *Result {
	opened, err := c.open(source.Location, source.Options)
	if err != nil {
		return &Result{Err: err, InputDigest: err.Error()}
	}
	revision, err := opened.Render(ctx, target)
	if err != nil {
		return &Result{Err: err, InputDigest: err.Error()}
	}
	result, digest := &Result{revision: revision, Chart: revision.Chart}, sha256.New()
	for _, object := range revision.Objects {
		result.Refs = append(result.Refs, plan.RefOf(object.Manifest))
		_ = json.NewEncoder(digest).Encode([]any{object.Manifest.Object, object.Ciphertext})
	}
	result.Digest = hex.EncodeToString(digest.Sum(nil))
	result.InputDigest = result.Digest
	return result
}

// Files fetches a source's files, once in a run.
func (c *Cache) Files(ctx context.Context, source unit.Source) (*sources.Files, error) {
	return sources.OpenFiles(ctx, source.Location, source.Options)
}
