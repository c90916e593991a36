package tree

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

const ignoreFile = ".sourceignore"

var (
	// Flux never packs git's own files. It leaves out the defaults only while the user gives no pattern.
	gitPatterns     = parsePatterns(".gitignore\n.gitmodules\n.gitattributes", nil)
	defaultPatterns = parsePatterns(strings.Join([]string{
		"*.jpg", "*.jpeg", "*.gif", "*.png", "*.wmv", "*.flv", "*.tar.gz", "*.zip",
		".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", "cloudbuild.yaml",
		"codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml",
	}, "\n"), nil)
)

// AsFluxArtifact returns the directory p without the files that Flux leaves out of an artifact:
// those that match a .sourceignore file, or the given patterns, which are in the same format.
func (p Path) AsFluxArtifact(patterns string) Path {
	return p.through(&filter{fileSystem: p.tree.files, top: p.name, given: parsePatterns(patterns, nil), inherited: map[string][]gitignore.Pattern{}})
}

func parsePatterns(text string, domain []string) (patterns []gitignore.Pattern) {
	for line := range strings.SplitSeq(text, "\n") {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			patterns = append(patterns, gitignore.ParsePattern(strings.TrimSuffix(line, "\r"), domain))
		}
	}
	return patterns
}

// filter hides files. Every path is looked up before it is read, so only typeOf and readDir need to know.
type filter struct {
	fileSystem
	top   string
	given []gitignore.Pattern
	// inherited has, for each directory, the patterns of its own .sourceignore and of those above it.
	inherited map[string][]gitignore.Pattern
}

func (f *filter) typeOf(name string) (fs.FileMode, error) {
	mode, err := f.fileSystem.typeOf(name)
	if err != nil {
		return 0, err
	}
	hidden, err := f.hides(name, mode)
	if hidden {
		return 0, errIgnored{}
	}
	return mode, err
}

// errIgnored is the error for a file that exists, but not in the artifact.
type errIgnored struct{}

func (errIgnored) Is(target error) bool { return target == fs.ErrNotExist }
func (errIgnored) Error() string {
	return "Flux leaves it out of the artifact; see .sourceignore and the source's spec.ignore"
}

func (f *filter) readDir(name string) ([]dirEntry, error) {
	listed, err := f.fileSystem.readDir(name)
	if err != nil {
		return nil, err
	}
	var entries []dirEntry
	for _, entry := range listed {
		hidden, err := f.hides(path.Join(name, entry.name), entry.mode)
		if err != nil {
			return nil, err
		}
		if !hidden {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func (f *filter) hides(name string, mode fs.FileMode) (bool, error) {
	if name == f.top || !within(name, f.top) {
		return false, nil
	}
	patterns, err := f.patternsIn(path.Dir(name))
	if err != nil {
		return false, err
	}
	if len(patterns)+len(f.given) == 0 {
		patterns = defaultPatterns
	}
	if !gitignore.NewMatcher(slices.Concat(gitPatterns, patterns, f.given)).Match(f.elements(name), mode.IsDir()) {
		return false, nil
	}
	if !mode.IsDir() {
		return true, nil
	}
	// Unlike git, Flux lets a later pattern bring back a file from an ignored directory.
	kept, err := f.readDir(name)
	return err == nil && len(kept) == 0, err
}

func (f *filter) elements(name string) []string {
	if name == f.top {
		return nil
	}
	return strings.Split(relative(f.top, name), "/")
}

func (f *filter) patternsIn(dir string) (patterns []gitignore.Pattern, err error) {
	if known, ok := f.inherited[dir]; ok {
		return known, nil
	}
	if dir != f.top {
		if patterns, err = f.patternsIn(path.Dir(dir)); err != nil {
			return nil, err
		}
	}
	data, err := f.readFile(path.Join(dir, ignoreFile))
	if err == nil {
		data, err = decode.Text(data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, decode.InFile(relative(f.top, path.Join(dir, ignoreFile)), cause(err))
	}
	f.inherited[dir] = slices.Concat(patterns, parsePatterns(string(data), f.elements(dir)))
	return f.inherited[dir], nil
}
