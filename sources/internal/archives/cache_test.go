package archives

import (
	"bytes"
	"compress/gzip"
	"os"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

func TestStoringAnArchiveDropsOlderOnesThatNoLongerFit(t *testing.T) {
	var packed bytes.Buffer
	if err := gzip.NewWriter(&packed).Close(); err != nil {
		t.Fatal(err)
	}
	cache, older, newer := In(t.TempDir(), "charts"), []string{"older"}, []string{"newer"}
	cache.Store(older, packed.Bytes())
	// The file is sparse, so it takes no room.
	if err := errlist.Join(os.Truncate(cache.file(older), maxCacheSize), os.Chtimes(cache.file(older), time.Time{}, time.Unix(1, 0))); err != nil {
		t.Fatal(err)
	}

	cache.Store(newer, packed.Bytes())
	if _, err := os.Stat(cache.file(older)); !os.IsNotExist(err) {
		t.Errorf("the older archive is still there: %v", err)
	}
	if _, found := cache.Read(newer); !found {
		t.Error("the newer archive is missing")
	}
}
