package rendercache

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/cachedir"
	"github.com/gitopsctl/gitopsctl/internal/codec"
	"github.com/gitopsctl/gitopsctl/sources"
)

const (
	storeName = "renders"
	// maxStored is how many renders of one key are kept: enough for a base and a few pull requests.
	maxStored = 4
	day       = 24 * time.Hour
	maxUnused = 14 * day
)

// store keeps renders from run to run, in one file for each key. A file starts with a checksum.
// Only the build that wrote a file reads it, so the format needs no migration.
// Any failure just means that a render is made again, so none is reported.
type store struct {
	// dir is empty if there is nowhere to store.
	dir string
}

type storedResult struct {
	Result  *Result
	Objects [][]byte
}

// buildID changes whenever the program may render differently.
var buildID = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") && !strings.HasSuffix(info.Main.Version, "+dirty") {
		return info.String()
	}
	if executable, err := os.Executable(); err == nil {
		if file, err := os.Stat(executable); err == nil {
			return fmt.Sprint(file.Size(), file.ModTime())
		}
	}
	return time.Now().String()
})

var buildDigest = sync.OnceValue(func() string { return digest(buildID()) })

func (s store) path(key string) string { return filepath.Join(s.dir, digest(buildDigest(), key)) }

func (s store) load(key string) (results []*Result) {
	if s.dir == "" {
		return nil
	}
	name := s.path(key)
	data, err := os.ReadFile(name)
	if err != nil || len(data) < sha256.Size {
		return nil
	}
	var stored []storedResult
	if sum := sha256.Sum256(data[sha256.Size:]); !bytes.HasPrefix(data, sum[:]) || codec.Unmarshal(data[sha256.Size:], &stored) != nil {
		return nil
	}
	for _, one := range stored {
		one.Result.encoded, one.Result.objects = one.Objects, make([]sources.Object, len(one.Objects))
		results = append(results, one.Result)
	}
	cachedir.MarkUsed(name)
	return results
}

func decodeObject(data []byte) (object sources.Object) {
	if err := codec.Unmarshal(data, &object); err != nil {
		panic(err) // the checksum shows that this build encoded it
	}
	return object
}

// save replaces the file of a key with the latest results that are repeatable.
func (s store) save(key string, results []*Result) {
	if s.dir == "" {
		return
	}
	var stored []storedResult
	for _, result := range results {
		if !result.Inputs.Repeatable || len(stored) == maxStored {
			continue
		}
		objects := result.encoded
		for i := len(objects); i < len(result.Refs); i++ {
			data, err := codec.Marshal(result.Object(i))
			if err != nil {
				return
			}
			objects = append(objects, data)
		}
		stored = append(stored, storedResult{Result: result, Objects: objects})
	}
	if data, err := codec.Marshal(stored); err == nil {
		sum := sha256.Sum256(data)
		_ = cachedir.Write(s.path(key), append(sum[:], data...))
	}
}

// removeUnused does its work at most once a day.
func (s store) removeUnused() {
	marker := filepath.Join(s.dir, "swept")
	if last, err := os.Stat(marker); s.dir == "" || err == nil && time.Since(last.ModTime()) < day {
		return
	}
	cachedir.Trim(s.dir, cachedir.Limits{Unused: maxUnused})
	_ = cachedir.Write(marker, nil)
}
