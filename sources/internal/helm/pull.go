package helm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/sources/internal/oci"
	"github.com/gitopsctl/gitopsctl/sources/internal/web"
)

// maxIndexSize is the largest index.yaml that is read from a chart repository.
const maxIndexSize = 128 << 20

// PullOptions say how to reach chart repositories and registries.
type PullOptions struct {
	oci.Options
	CacheDir string
	// IsTag takes a version as the name of a registry's tag, and never as a range.
	IsTag bool
	// TagFilter is a regular expression for the tags that a range may choose from.
	TagFilter string
	// Log may be nil.
	Log *web.Log
}

// Puller downloads charts. It remembers each chart and index, so it must serve only one render.
type Puller struct {
	PullOptions
	charts  map[chartKey]*Chart
	indexes map[string]*index
	// reading has the unpacked charts of mirrors that are being loaded, so that a cycle of dependencies ends.
	reading map[string]bool
}

type chartKey struct{ repository, name, version string }

// NewPuller returns a Puller for one render.
func NewPuller(options PullOptions) *Puller {
	options.Log = cmp.Or(options.Log, &web.Log{})
	return &Puller{PullOptions: options, charts: map[chartKey]*Chart{}, indexes: map[string]*index{}, reading: map[string]bool{}}
}

// Pull fetches a chart from a chart repository or an OCI registry. The version
// may be a range, or empty for the latest release.
func (p *Puller) Pull(ctx context.Context, repository, name, version string) (*Chart, error) {
	repository = strings.TrimSuffix(repository, "/")
	key := chartKey{repository, name, version}
	if pulled, ok := p.charts[key]; ok {
		return pulled, nil
	}
	c, err := p.pull(ctx, repository, name, version)
	if err != nil {
		p.Log.Failed = true
		return nil, err
	}
	p.charts[key] = c
	return c, nil
}

func (p *Puller) pull(ctx context.Context, repository, name, version string) (*Chart, error) {
	c := &Chart{location: web.Shown(repository) + "/" + name}
	place, err := p.Web.Mirrors.Find(repository + "/" + name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.location, err)
	}
	p.Log.MayChange = p.Log.MayChange || place.Path != "" || !oci.IsExact(version)
	var packed []byte
	switch _, noIndex := os.Stat(filepath.Join(filepath.Dir(place.Path), "index.yaml")); {
	case place.Path != "" && noIndex != nil:
		mirrored, err := p.readMirror(ctx, place.Path, version)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.location, err)
		}
		return mirrored, nil
	case place.Path != "":
		// A directory may change at any time, so it bypasses the cache.
		var found chartVersion
		if found, err = p.findInIndex(ctx, repository, name, version); err == nil {
			packed, err = found.download()
		}
	default:
		packed, err = p.packedChart(ctx, repository, name, version, place.URL)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.location, err)
	}
	if err := c.unpack("", c.location, packed, 0); err != nil {
		return nil, err
	}
	return c, c.readMetadata()
}

// packedChart returns a chart's archive. An exact version that is cached needs no
// request. The cache key includes the credentials, so one user cannot read another's charts.
func (p *Puller) packedChart(ctx context.Context, repository, name, version, mirrored string) ([]byte, error) {
	find := p.findInIndex
	switch scheme, _, _ := strings.Cut(mirrored, "://"); scheme {
	case "oci":
		at := strings.LastIndex(mirrored, "/")
		find, repository, name = p.findInRegistry, mirrored[:at], mirrored[at+1:]
	case "http", "https":
	default:
		return nil, errors.New("a chart repository must be an https, http or oci URL; the names of helm repo add are not known here")
	}
	file := func(version string) string {
		key := sha256.Sum256(fmt.Appendf(nil, "%q", []string{mirrored, version, p.Web.Identity}))
		return filepath.Join(p.CacheDir, "charts", "v1", hex.EncodeToString(key[:])+".tgz")
	}
	readCache := func(version string) ([]byte, bool) {
		packed, err := os.ReadFile(file(version))
		return packed, err == nil && p.CacheDir != "" && isIntact(packed)
	}
	if packed, ok := readCache(version); ok {
		return packed, nil
	}
	found, err := find(ctx, repository, name, version)
	if err != nil {
		return nil, err
	}
	if packed, ok := readCache(found.version); ok {
		return packed, nil
	}
	packed, err := found.download()
	if err == nil && p.CacheDir != "" && !found.moves && isIntact(packed) {
		_ = store(file(found.version), packed) // a cache that cannot be written only costs time
	}
	return packed, err
}

// isIntact checks an archive against gzip's own checksum.
func isIntact(packed []byte) bool {
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return false
	}
	_, err = io.CopyN(io.Discard, unpacked, 2*maxChartSize)
	return errors.Is(err, io.EOF)
}

// chartVersion is a version of a chart that has been found, and not yet downloaded.
type chartVersion struct {
	version string
	// moves is set for a tag such as latest, which must not be cached.
	moves    bool
	download func() ([]byte, error)
}

func store(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(file), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	if err := errlist.Join(err, temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), file)
}

type index struct {
	Entries map[string][]struct {
		Version string   `yaml:"version"`
		Digest  string   `yaml:"digest"`
		URLs    []string `yaml:"urls"`
	} `yaml:"entries"`
}

func (p *Puller) index(ctx context.Context, repository string) (*index, error) {
	if known, ok := p.indexes[repository]; ok {
		return known, nil
	}
	data, err := p.Web.Get(ctx, repository+"/index.yaml", maxIndexSize)
	if err != nil {
		return nil, fmt.Errorf("index.yaml: %w", err)
	}
	text, err := decode.Text(data)
	if err != nil {
		return nil, decode.InFile("index.yaml", err)
	}
	listed := &index{}
	if yaml.Unmarshal(text, listed) != nil {
		return nil, errors.New("index.yaml is not the index of a chart repository")
	}
	p.indexes[repository] = listed
	return listed, nil
}

func (p *Puller) findInIndex(ctx context.Context, repository, name, version string) (chartVersion, error) {
	listed, err := p.index(ctx, repository)
	if err != nil {
		return chartVersion{}, err
	}
	var versions []string
	for _, entry := range listed.Entries[name] {
		versions = append(versions, entry.Version)
	}
	if len(versions) == 0 {
		return chartVersion{}, errors.New("the repository has no such chart")
	}
	at, err := oci.ChooseVersion(versions, version)
	if err != nil {
		return chartVersion{}, err
	}
	entry := listed.Entries[name][at]
	location, err := url.Parse(repository + "/")
	if err == nil && len(entry.URLs) > 0 {
		location, err = location.Parse(entry.URLs[0])
	}
	if err != nil || len(entry.URLs) == 0 {
		return chartVersion{}, errors.New("the index gives no valid URL for the chart")
	}
	if location.Scheme == "oci" {
		reference, _, _ := strings.Cut(strings.TrimPrefix(location.Path, "/"), ":")
		place, err := p.Web.Mirrors.Find("oci://" + location.Host + "/" + reference)
		if !strings.HasPrefix(place.URL, "oci://") {
			return chartVersion{}, cmp.Or(err, errors.New("the index names a registry, whose mirror must be a registry too"))
		}
		host, reference, _ := strings.Cut(strings.TrimPrefix(place.URL, "oci://"), "/")
		return p.findInRegistry(ctx, "oci://"+host, reference, entry.Version)
	}
	return chartVersion{version: entry.Version, download: func() ([]byte, error) {
		packed, err := p.Web.Get(ctx, location.String(), maxChartSize)
		if sum := sha256.Sum256(packed); err == nil && entry.Digest != "" && strings.TrimPrefix(entry.Digest, "sha256:") != hex.EncodeToString(sum[:]) {
			return nil, fmt.Errorf("version %s does not have the digest that the index gives for it", entry.Version)
		}
		return packed, err
	}}, nil
}
