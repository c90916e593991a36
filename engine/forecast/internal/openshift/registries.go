package openshift

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

// maxFileSize bounds a compressed file once unpacked.
const maxFileSize = 8 << 20

// registries is what registries.conf says.
type registries struct {
	search []string
	// byName is keyed by location, or by prefix for a wildcard.
	byName map[string]registry
}

type registry struct {
	prefix            string
	blocked, insecure bool
	mirrors           []mirror
}

type mirror struct {
	location   string
	digestOnly bool
}

func (r registry) digestOnly() bool {
	return len(r.mirrors) > 0 && !slices.ContainsFunc(r.mirrors, func(m mirror) bool { return !m.digestOnly })
}

// registriesChange is registries.conf before and after.
type registriesChange struct{ from, to registries }

// drainReason returns why the change could break a running pod's next pull, which makes the operator drain the
// node. It returns "" for a safe change.
func (c *registriesChange) drainReason(version mco.Version) string {
	if c == nil {
		return "its content could not be compared"
	}
	if n := len(c.from.search); n > len(c.to.search) || !slices.Equal(c.from.search, c.to.search[:n]) {
		return "search registries are removed or reordered"
	}
	for _, name := range slices.Sorted(maps.Keys(c.from.byName)) {
		if _, kept := c.to.byName[name]; !kept {
			return "registry " + name + " is removed"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.to.byName)) {
		is := c.to.byName[name]
		was, existed := c.from.byName[name]
		switch {
		case !existed && !is.digestOnly():
			return "registry " + name + " is added, and not as a digest-only mirror"
		case !is.digestOnly() && !version.AtLeast(10):
			return "before 4.10, registry " + name + " forces a drain, as it has more than digest-only mirrors"
		case existed:
			if why := was.drainReason(is); why != "" {
				return "registry " + name + " " + why
			}
		}
	}
	return ""
}

func (r registry) drainReason(next registry) string {
	if r.prefix != next.prefix || r.blocked != next.blocked || r.insecure != next.insecure {
		return "changes its prefix, or whether it is blocked or insecure"
	}
	for _, m := range r.mirrors {
		if !slices.Contains(next.mirrors, m) {
			return "loses mirror " + m.location
		}
	}
	for _, m := range next.mirrors {
		if !m.digestOnly && !slices.Contains(r.mirrors, m) {
			return "gains the tag mirror " + m.location
		}
	}
	return ""
}

// registriesFromFiles takes the contents of two Ignition files. It returns nil if either cannot be read.
func registriesFromFiles(from, to any) *registriesChange {
	before, beforeErr := parseRegistries(from)
	after, afterErr := parseRegistries(to)
	if beforeErr != nil || afterErr != nil {
		return nil
	}
	return &registriesChange{from: before, to: after}
}

func parseRegistries(contents any) (registries, error) {
	object, _ := contents.(map[string]any)
	text, err := inlineContents(object)
	if err != nil {
		return registries{}, err
	}
	var conf struct {
		Search   []string `toml:"unqualified-search-registries"`
		Registry []struct {
			Prefix, Location  string
			Blocked, Insecure bool
			DigestOnly        bool `toml:"mirror-by-digest-only"`
			Mirror            []struct {
				Location string
				PullFrom string `toml:"pull-from-mirror"`
			}
		}
	}
	if err := toml.Unmarshal(text, &conf); err != nil {
		return registries{}, err
	}
	parsed := registries{search: conf.Search, byName: map[string]registry{}}
	for _, entry := range conf.Registry {
		r := registry{prefix: entry.Prefix, blocked: entry.Blocked, insecure: entry.Insecure}
		for _, m := range entry.Mirror {
			r.mirrors = append(r.mirrors, mirror{location: m.Location, digestOnly: entry.DigestOnly || m.PullFrom == "digest-only"})
		}
		parsed.byName[cmp.Or(entry.Location, entry.Prefix)] = r
	}
	return parsed, nil
}

// inlineContents decodes the data URL of an Ignition file.
func inlineContents(contents rule.Object) ([]byte, error) {
	header, payload, ok := strings.Cut(contents.Text("source"), ",")
	if !ok || !strings.HasPrefix(header, "data:") {
		return nil, errors.New("not a data URL")
	}
	payload, err := url.PathUnescape(payload)
	data := []byte(payload)
	if err == nil && strings.HasSuffix(header, ";base64") {
		data, err = base64.StdEncoding.DecodeString(payload)
	}
	if err != nil || contents.Text("compression") != "gzip" {
		return data, err
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if data, err = io.ReadAll(io.LimitReader(unpacker, maxFileSize+1)); len(data) > maxFileSize {
		return nil, errors.New("too large")
	}
	return data, err
}
