// Package rendercache renders a source only if its inputs have changed.
//
// A render records each file that it reads, and each directory that it lists. It is
// filed under a key that covers everything else: the options and the target. It
// stands for any later render with the same key whose files give the same answers.
package rendercache

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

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
	open  unit.Opener
	store store
	fresh bool

	mu      sync.Mutex
	entries map[string]*entry
	files   map[place]func() (*sources.Files, error)
}

// entry has the renders of one key.
type entry struct {
	mu sync.Mutex
	// results have the latest first.
	results []*Result
	// byPlace has each render of this run, also those that cannot stand for another.
	byPlace map[place]*Result
}

// New returns a Cache that renders through open.
func New(open unit.Opener, options Options) *Cache {
	c := &Cache{open: open, fresh: options.Fresh, entries: map[string]*entry{}, files: map[place]func() (*sources.Files, error){}}
	if options.Dir != "" {
		c.store.dir = filepath.Join(options.Dir, storeName)
	} else if userCache, err := os.UserCacheDir(); err == nil {
		c.store.dir = filepath.Join(userCache, "gitopsctl", storeName)
	}
	return c
}

// Close removes the stored renders that have long gone unused.
func (c *Cache) Close() { c.store.removeUnused() }

// Render renders a source, unless a render with the same inputs is at hand.
func (c *Cache) Render(ctx context.Context, source unit.Source, target sources.Target) *Result {
	key, at := keyOf(source, target), placeOf(source)
	at.addedFiles = digest(source.Options.Artifact.Files)
	e := c.entry(key)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.byPlace == nil {
		if e.byPlace = map[place]*Result{}; !c.fresh {
			e.results = c.store.load(key)
		}
	}
	if e.byPlace[at] == nil {
		e.byPlace[at] = c.findOrRender(ctx, e, key, source, target)
	}
	return e.byPlace[at]
}

func (c *Cache) entry(key string) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key] == nil {
		c.entries[key] = &entry{}
	}
	return c.entries[key]
}

func (c *Cache) findOrRender(ctx context.Context, e *entry, key string, source unit.Source, target sources.Target) *Result {
	// The key of a packaged chart names its version, and it reads no other files.
	matches, commit := func(*Result) bool { return true }, source.Options.Commit
	if !source.IsPackagedChart() {
		files, err := c.Files(ctx, source)
		if err != nil {
			return newResult(key, nil, err)
		}
		assembled := files.Assemble(source.Options.Artifact)
		matches, commit = func(r *Result) bool { return assembled.Matches(r.Inputs) }, files.Revision()
	}
	if at := slices.IndexFunc(e.results, matches); at >= 0 {
		return e.results[at]
	}
	source.Options.RecordInputs = true
	var revision *sources.Revision
	opened, err := source.Open(c.open, commit)
	if err == nil {
		revision, err = opened.Render(ctx, target)
	}
	result := newResult(key, revision, err)
	// A failure may come of the machine's load. A mirror with no history gives the same files for any ref.
	if err == nil && len(result.Inputs.IgnoredRefs) == 0 {
		if e.results = slices.Insert(e.results, 0, result); result.Inputs.Repeatable && !holdsSecrets(source.Options) {
			c.store.save(key, e.results)
		}
	}
	return result
}

// Files fetches a source's files, once in a run.
func (c *Cache) Files(ctx context.Context, source unit.Source) (*sources.Files, error) {
	at := placeOf(source)
	c.mu.Lock()
	fetch := c.files[at]
	if fetch == nil {
		fetch = sync.OnceValues(func() (*sources.Files, error) { return sources.OpenFiles(ctx, source.Location, source.Options) })
		c.files[at] = fetch
	}
	c.mu.Unlock()
	return fetch()
}
