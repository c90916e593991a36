package cachedir_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/cachedir"
	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

type file struct {
	name   string
	bytes  int
	unused time.Duration
}

func TestTrim(t *testing.T) {
	const hour = time.Hour
	three := []file{{"a", 10, 3 * hour}, {"b", 10, 2 * hour}, {"c", 10, hour}}
	for name, c := range map[string]struct {
		files  []file
		use    string
		limits cachedir.Limits
		left   []string
	}{
		"no limits":                    {files: three, left: []string{"a", "b", "c"}},
		"exactly the size":             {files: three, limits: cachedir.Limits{Bytes: 30}, left: []string{"a", "b", "c"}},
		"the least recently used goes": {files: three, limits: cachedir.Limits{Bytes: 29}, left: []string{"b", "c"}},
		"a use saves an entry":         {files: three, use: "a", limits: cachedir.Limits{Bytes: 29}, left: []string{"a", "c"}},
		"unused for too long":          {files: three, limits: cachedir.Limits{Unused: 90 * time.Minute}, left: []string{"c"}},
		"an entry stays or goes whole": {
			files:  []file{{"a.pack", 10, hour}, {"a.idx", 1, 9 * hour}, {"b.pack", 10, 2 * hour}, {"b.idx", 1, 2 * hour}},
			limits: cachedir.Limits{Bytes: 15, Unused: 5 * hour}, left: []string{"a.idx", "a.pack"},
		},
		"an empty file is not removed for its size": {
			files: []file{{"a", 10, hour}, {"b.lock", 0, 2 * hour}}, limits: cachedir.Limits{Bytes: 5}, left: []string{"b.lock"},
		},
		"only an abandoned temporary file goes": {
			files: []file{{"tmp-1", 10, 2 * hour}, {"tmp-2", 10, 0}}, limits: cachedir.Limits{Bytes: 5}, left: []string{"tmp-2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "new")
			for _, f := range c.files {
				path := filepath.Join(dir, f.name)
				if err := errlist.Join(cachedir.Write(path, make([]byte, f.bytes)), os.Chtimes(path, time.Time{}, time.Now().Add(-f.unused))); err != nil {
					t.Fatal(err)
				}
			}
			if c.use != "" {
				cachedir.MarkUsed(filepath.Join(dir, c.use))
			}
			cachedir.Trim(dir, c.limits)
			entries, err := os.ReadDir(dir)
			var left []string
			for _, entry := range entries {
				left = append(left, entry.Name())
			}
			if err != nil || !slices.Equal(left, c.left) {
				t.Errorf("left are %v, want %v (%v)", left, c.left, err)
			}
		})
	}
}
