package helm

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gitopsctl/gitopsctl/sources/internal/oci"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

var archiveName = regexp.MustCompile(`^(.+?)-(v?\d+\.\d+\.\d+.*)$`)

// readMirror reads a chart from a directory that mirrors its repository. For a chart at
// DIR/NAME, it looks for the archives DIR/NAME-VERSION.tgz and DIR/NAME/*.tgz, and for the chart unpacked in DIR/NAME.
func (p *Puller) readMirror(ctx context.Context, path, version string) (*Chart, error) {
	var versions, places []string
	for _, dir := range []string{filepath.Dir(path), path} {
		entries, _ := os.ReadDir(dir) // a directory that cannot be read offers no version
		for _, entry := range entries {
			name, isArchive := strings.CutSuffix(entry.Name(), ".tgz")
			if parts := archiveName.FindStringSubmatch(name); isArchive && parts != nil && (dir == path || parts[1] == filepath.Base(path)) {
				versions, places = append(versions, parts[2]), append(places, filepath.Join(dir, entry.Name()))
			}
		}
	}
	load := func(place string) (*Chart, error) {
		location, err := tree.Local(place)
		if err != nil {
			return nil, err
		}
		return (&Renderer{Puller: p}).Load(ctx, location)
	}
	if _, err := os.Stat(filepath.Join(path, ChartFile)); err == nil {
		if p.reading[path] {
			return nil, errTooDeep
		}
		p.reading[path] = true
		defer delete(p.reading, path)
		unpacked, err := load(path)
		if err != nil {
			return nil, err
		}
		versions, places = append(versions, unpacked.Version), append(places, path)
	}
	if len(versions) == 0 {
		return nil, fmt.Errorf("its mirror has no index.yaml, no %s-VERSION.tgz and no %s", path, filepath.Join(path, ChartFile))
	}
	at, err := oci.ChooseVersion(versions, version)
	if err != nil {
		return nil, fmt.Errorf("its mirror: %w", err)
	}
	return load(places[at])
}
