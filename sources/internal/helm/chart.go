package helm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/sources/internal/sops"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

const (
	// ChartFile marks a directory as a chart.
	ChartFile = "Chart.yaml"
	// maxChartSize is the unpacked size of a chart with all its dependencies.
	maxChartSize = 100 << 20
	// maxNesting bounds charts within charts, so that a cycle of dependencies ends.
	maxNesting = 20
)

var (
	errTooLarge = fmt.Errorf("the chart is larger than the limit of %d MiB", maxChartSize>>20)
	errTooDeep  = fmt.Errorf("charts nest deeper than the limit of %d; look for a cycle of dependencies", maxNesting)

	// The patterns match a file of the chart or of any subchart.
	packedSubchart = regexp.MustCompile(`^(charts/[^/]+/)*charts/[^/_.][^/]*\.tgz$`)
	settingsFile   = regexp.MustCompile(`^(charts/[^/]+/)*(Chart\.(yaml|lock)|requirements\.(yaml|lock)|values\.yaml|values\.schema\.json)$`)
	templateFile   = regexp.MustCompile(`\.(yaml|yml|json|tpl)$`)
	manifestFile   = regexp.MustCompile(`^(charts/[^/]+/)*(templates|crds)/`)
)

// Chart is a chart's files, with those of its dependencies unpacked among them.
type Chart struct {
	// Name and Version are as in Chart.yaml.
	Name, Version string

	// location is the chart's name in messages.
	location string
	files    []file
	size     int
	defaults map[string]any
}

type file struct {
	// name is within the chart, and shownAs within the source.
	name, shownAs string
	data          []byte
}

// Defaults are the chart's own values.
func (c *Chart) Defaults() map[string]any { return c.defaults }

// File returns one of the chart's files, and its name in messages.
func (c *Chart) File(name string) (shownAs string, data []byte, err error) {
	at := slices.IndexFunc(c.files, func(f file) bool { return f.name == path.Clean(name) })
	if at < 0 {
		return "", nil, fs.ErrNotExist
	}
	return c.files[at].shownAs, c.files[at].data, nil
}

// Load reads a chart's directory or archive, and fetches the dependencies that it lacks.
func (r *Renderer) Load(ctx context.Context, location tree.Path) (*Chart, error) {
	return r.load(ctx, location, 0)
}

func (r *Renderer) load(ctx context.Context, location tree.Path, depth int) (*Chart, error) {
	if depth > maxNesting {
		return nil, errTooDeep
	}
	if loaded, ok := r.charts[location]; ok {
		return loaded, nil
	}
	c := &Chart{location: location.String()}
	var err error
	if location.IsDir() {
		c.location = path.Join(c.location, ChartFile)
		err = r.addDirectory(ctx, c, location, depth)
	} else {
		var packed []byte
		if packed, err = location.Read(); err == nil {
			err = c.unpack("", c.location, packed, depth)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := c.readMetadata(); err != nil {
		return nil, err
	}
	if r.charts == nil {
		r.charts = map[tree.Path]*Chart{}
	}
	r.charts[location] = c
	return c, nil
}

// readMetadata sets the chart's name, version and default values from its files.
func (c *Chart) readMetadata() error {
	loaded, err := c.load()
	if err != nil {
		return err
	}
	c.Name, c.Version, c.defaults = loaded.Name(), loaded.Metadata.Version, loaded.Values
	return nil
}

// load returns a new copy of the chart in Helm's types, because rendering modifies the chart.
func (c *Chart) load() (*chart.Chart, error) {
	files := make([]*archive.BufferedFile, len(c.files))
	for i, f := range c.files {
		files[i] = &archive.BufferedFile{Name: f.name, Data: f.data}
	}
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.location, err)
	}
	return loaded, nil
}

func (c *Chart) add(f file, depth int) error {
	if packedSubchart.MatchString(f.name) {
		return c.unpack(strings.TrimSuffix(f.name, ".tgz")+"/", f.shownAs, f.data, depth+1)
	}
	if c.size += len(f.name) + len(f.data); c.size > maxChartSize {
		return fmt.Errorf("%s: %w", c.location, errTooLarge)
	}
	isSettings := settingsFile.MatchString(f.name)
	if isSettings || manifestFile.MatchString(f.name) {
		text, err := decode.Text(f.data)
		switch {
		case err == nil:
			f.data = text
		// Helm accepts invalid UTF-8 in a template's comments. If any reaches the output, that is an error later.
		case templateFile.MatchString(f.name) && bytes.IndexByte(f.data, 0) >= 0:
			return decode.InFile(f.shownAs, err)
		}
	}
	// Other files are data, and are not decoded. Helm's own loader drops this mark from them.
	f.data = bytes.TrimPrefix(f.data, []byte("\uFEFF"))
	if isSettings {
		if _, err := decode.Helm.Documents(f.data); err != nil {
			return decode.InFile(f.shownAs, err)
		}
		if sops.MayBeEncrypted(f.data) && bytes.Contains(f.data, []byte("\nsops:")) {
			return fmt.Errorf("%s: a chart's own values cannot be encrypted; move them to a values file", f.shownAs)
		}
	}
	c.files = append(c.files, f)
	return nil
}

func (c *Chart) unpack(prefix, shownAs string, packed []byte, depth int) error {
	if depth > maxNesting {
		return errTooDeep
	}
	files, err := archive.LoadArchiveFiles(bytes.NewReader(packed))
	if err != nil {
		if strings.Contains(err.Error(), "larger than the maximum") {
			err = errTooLarge
		}
		return fmt.Errorf("%s: cannot unpack it: %w", shownAs, err)
	}
	for _, f := range files {
		if err := c.add(file{name: prefix + f.Name, shownAs: shownAs + "/" + f.Name, data: f.Data}, depth); err != nil {
			return err
		}
	}
	return nil
}

func (r *Renderer) addDirectory(ctx context.Context, c *Chart, dir tree.Path, depth int) error {
	rules, err := ignoreRules(dir)
	if err != nil {
		return err
	}
	if err := c.walk(dir, "", rules, nil); err != nil {
		return err
	}
	loaded, err := c.load()
	if err != nil {
		return err
	}
	for _, wanted := range loaded.Metadata.Dependencies {
		if len(vendoredVersions(loaded, wanted)) > 0 {
			continue
		}
		dependency, err := r.dependency(ctx, dir, wanted, lockedVersion(loaded.Lock, wanted), depth)
		if err == nil && (dependency.Name != wanted.Name || !satisfies(wanted, dependency.Version)) {
			err = fmt.Errorf("the chart there is %s %s, not version %s", dependency.Name, dependency.Version, wanted.Version)
		}
		if err == nil {
			err = c.addSubchart(dependency)
		}
		if err != nil {
			return fmt.Errorf("%s: dependency %s: %w", c.location, wanted.Name, err)
		}
	}
	return nil
}

// vendoredVersions returns the versions of a dependency that are in charts/. Helm takes any of them.
func vendoredVersions(parent *chart.Chart, wanted *chart.Dependency) (versions []string) {
	for _, vendored := range parent.Dependencies() {
		if vendored.Name() == wanted.Name {
			versions = append(versions, vendored.Metadata.Version)
		}
	}
	return versions
}

func satisfies(wanted *chart.Dependency, version string) bool {
	return wanted.Version == "" || chartutil.IsCompatibleRange(wanted.Version, version)
}

func lockedVersion(lock *chart.Lock, wanted *chart.Dependency) string {
	if lock != nil {
		for _, locked := range lock.Dependencies {
			if locked != nil && locked.Name == wanted.Name && chartutil.IsCompatibleRange(wanted.Version, locked.Version) {
				return locked.Version
			}
		}
	}
	return wanted.Version
}

func (r *Renderer) dependency(ctx context.Context, dir tree.Path, wanted *chart.Dependency, version string, depth int) (*Chart, error) {
	if local, ok := strings.CutPrefix(wanted.Repository, "file://"); ok {
		location, err := dir.JoinBase(local, ChartFile)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", local, err)
		}
		return r.load(ctx, location, depth+1)
	}
	if wanted.Repository == "" {
		return nil, errors.New("it has no repository, and charts/ has no such chart")
	}
	return r.Puller.Pull(ctx, wanted.Repository, wanted.Name, version)
}

// addSubchart makes a chart a subchart, once however many aliases it has.
func (c *Chart) addSubchart(dependency *Chart) error {
	prefix := "charts/" + dependency.Name + "@" + dependency.Version + "/"
	if _, _, err := c.File(prefix + ChartFile); err == nil {
		return nil
	}
	if c.size += dependency.size; c.size > maxChartSize {
		return errTooLarge
	}
	for _, f := range dependency.files {
		f.name = prefix + f.name
		c.files = append(c.files, f)
	}
	return nil
}

func ignoreRules(dir tree.Path) (*ignore.Rules, error) {
	rules := ignore.Empty()
	if file, err := dir.Join(ignore.HelmIgnore); err == nil {
		data, err := file.Read()
		if err != nil {
			return nil, err
		}
		if data, err = decode.Text(data); err == nil {
			rules, err = ignore.Parse(bytes.NewReader(data))
		}
		if err != nil {
			return nil, decode.InFile(file.String(), err)
		}
	}
	rules.AddDefaults()
	return rules, nil
}

// fileInfo implements IsDir, the only method that Helm's ignore rules call.
type fileInfo struct {
	fs.FileInfo
	isDir bool
}

func (i fileInfo) IsDir() bool { return i.isDir }

func (c *Chart) walk(dir tree.Path, prefix string, rules *ignore.Rules, open []tree.Path) error {
	if slices.Contains(open, dir) {
		return fmt.Errorf("%s: the link %s leads back to a directory that holds it", c.location, prefix)
	}
	if c.size += len(prefix); c.size > maxChartSize {
		return fmt.Errorf("%s: %w", c.location, errTooLarge)
	}
	entries, err := dir.Entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if rules.Ignore(prefix+entry.Name, fileInfo{isDir: entry.IsDir()}) {
			continue
		}
		target, err := entry.Path()
		if err == nil && target.IsDir() {
			err = c.walk(target, prefix+entry.Name+"/", rules, append(open, dir))
		} else if err == nil {
			var data []byte
			if data, err = target.Read(); err == nil {
				err = c.add(file{name: prefix + entry.Name, shownAs: target.String(), data: data}, 0)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
