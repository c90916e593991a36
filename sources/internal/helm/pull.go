package helm

import (
	"bytes"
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
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/sources/internal/web"
)

// maxIndexSize is the largest index.yaml that is read from a chart repository.
const maxIndexSize = 128 << 20

// PullOptions say how to reach chart repositories and registries.
type PullOptions struct {
	Web      *web.Client
	CacheDir string
	// UseLocalLogins allows the registry logins that are stored on this machine.
	UseLocalLogins bool
}

// Puller downloads charts. It remembers each chart and index, so it must serve only one render.
type Puller struct {
	PullOptions
	charts  map[chartKey]*Chart
	indexes map[string]*index
}

type chartKey struct{ repository, name, version string }

// NewPuller returns a Puller for one render.
func NewPuller(options PullOptions) *Puller {
	return &Puller{PullOptions: options, charts: map[chartKey]*Chart{}, indexes: map[string]*index{}}
}

// Pull fetches a chart from a chart repository or an OCI registry. The version
// may be a range, or empty for the latest release.
func (p *Puller) Pull(ctx context.Context, repository, name, version string) (*Chart, error) {
	repository = strings.TrimSuffix(repository, "/")
	key := chartKey{repository, name, version}
	if pulled, ok := p.charts[key]; ok {
		return pulled, nil
	}
	c := &Chart{location: web.Shown(repository) + "/" + name}
	packed, err := p.packedChart(ctx, repository, name, version)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.location, err)
	}
	if err := c.unpack("", c.location, packed, 0); err != nil {
		return nil, err
	}
	if err := c.readMetadata(); err != nil {
		return nil, err
	}
	p.charts[key] = c
	return c, nil
}

// packedChart returns a chart's archive. An exact version that is cached needs no
// request. The cache key includes the credentials, so one user cannot read another's charts.
func (p *Puller) packedChart(ctx context.Context, repository, name, version string) ([]byte, error) {
	find := p.findInIndex
	switch scheme, _, _ := strings.Cut(repository, "://"); scheme {
	case "oci":
		find = p.findInRegistry
	case "http", "https":
	default:
		return nil, errors.New("a chart repository must be an https, http or oci URL; the names of helm repo add are not known here")
	}
	file := func(version string) string {
		key := sha256.Sum256(fmt.Appendf(nil, "%q", []string{repository, name, version, p.Web.Identity}))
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
	if err == nil && p.CacheDir != "" && isIntact(packed) {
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
	version  string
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

// chooseVersion returns the position of the version that is wanted, or else of the highest in its range.
func chooseVersion(versions []string, wanted string) (int, error) {
	if at := slices.Index(versions, wanted); at >= 0 && wanted != "" {
		return at, nil
	}
	if wanted == "" {
		wanted = "*"
	}
	allowed, err := semver.NewConstraint(wanted)
	if err != nil {
		return 0, fmt.Errorf("%q is neither a version nor a range of them", wanted)
	}
	at := -1
	var best *semver.Version
	for i, text := range versions {
		if version, err := semver.NewVersion(text); err == nil && allowed.Check(version) && (best == nil || version.GreaterThan(best)) {
			at, best = i, version
		}
	}
	if best == nil {
		return 0, fmt.Errorf("none of its %d versions matches %q", len(versions), wanted)
	}
	return at, nil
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
	at, err := chooseVersion(versions, version)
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
		return p.findInRegistry(ctx, "oci://"+location.Host, reference, entry.Version)
	}
	return chartVersion{version: entry.Version, download: func() ([]byte, error) {
		packed, err := p.Web.Get(ctx, location.String(), maxChartSize)
		if sum := sha256.Sum256(packed); err == nil && entry.Digest != "" && strings.TrimPrefix(entry.Digest, "sha256:") != hex.EncodeToString(sum[:]) {
			return nil, fmt.Errorf("version %s does not have the digest that the index gives for it", entry.Version)
		}
		return packed, err
	}}, nil
}
