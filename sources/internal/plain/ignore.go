package plain

import (
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

const ignoreFile = ".sourceignore"

// defaultPatterns are the files of CI systems, editors and other tools. A
// .sourceignore can bring one back with "!". All are hidden files, since a
// manifest may well have a name such as cloudbuild.yaml.
var defaultPatterns = []string{
	".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", ".drone.yml", ".goreleaser.yml", ".goreleaser.yaml",
	".sops.yaml", ".flux.yaml", ".argocd-source*.yaml", ".vscode/", ".devcontainer/", "._*", ".#*",
}

// rules say what to leave out of one directory.
type rules struct {
	patterns []gitignore.Pattern
	// at is the directory, from the top of the tree.
	at []string
	// negated is set when a "!" pattern may bring back something below an ignored directory.
	negated bool
}

// rulesAbove returns the rules that dir inherits from its parents.
func rulesAbove(dir tree.Path) (rules, error) {
	var r rules
	for _, pattern := range defaultPatterns {
		r.patterns = append(r.patterns, gitignore.ParsePattern(pattern, nil))
	}
	chain := append(dir.Parents(), dir)
	for i, parent := range chain[:len(chain)-1] {
		var err error
		if r, err = r.with(parent); err != nil {
			return rules{}, err
		}
		r = r.enter(chain[i+1].Base())
	}
	// A directory that was asked for by name is read, even if a pattern covers it.
	r.patterns = slices.DeleteFunc(r.patterns, func(p gitignore.Pattern) bool {
		return len(r.at) > 0 && p.Match(r.at, true) == gitignore.Exclude
	})
	return r, nil
}

// with adds the rules in dir's own file.
func (r rules) with(dir tree.Path) (rules, error) {
	if !dir.Holds(ignoreFile) {
		return r, nil
	}
	file, err := dir.Join(ignoreFile)
	if err != nil {
		return r, decode.InFile(dir.String()+"/"+ignoreFile, err)
	}
	data, err := file.Read()
	if err != nil {
		return r, err
	}
	text, err := decode.Text(data)
	if err != nil {
		return r, decode.InFile(file.String(), err)
	}
	r.patterns = slices.Clone(r.patterns)
	for line := range strings.SplitSeq(string(text), "\n") {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			r.patterns = append(r.patterns, gitignore.ParsePattern(line, r.at))
			r.negated = r.negated || strings.HasPrefix(line, "!")
		}
	}
	return r, nil
}

func (r rules) enter(name string) rules {
	r.at = append(slices.Clone(r.at), name)
	return r
}

func (r rules) ignores(entry tree.Entry) bool {
	return gitignore.NewMatcher(r.patterns).Match(r.enter(entry.Name).at, entry.IsDir())
}
