// Package substitute replaces ${name} in rendered objects, with Flux's syntax.
package substitute

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/envsubst"

	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
)

// optOut, as a label or an annotation with the value "disabled", leaves an object as it is.
const optOut = "kustomize.toolkit.fluxcd.io/substitute"

var (
	validName   = regexp.MustCompile(`^[_a-zA-Z][_a-zA-Z0-9]*$`)
	withDefault = regexp.MustCompile(`\$\{(\w+)(?::?=|:-)`)
	notSet      = regexp.MustCompile(`not set.*: "(\w+)"$`)
	number      = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d*[1-9])?$`)
)

// Lookup returns the value of a variable. It is told whether the text gives the variable a default.
type Lookup func(name string, hasDefault bool) (value string, isSet bool)

// CheckName returns an error if name is not valid for a variable.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("the variable name %q must be letters, digits and _, and not start with a digit", name)
	}
	return nil
}

func optsOut(object manifest.Object) bool {
	return object.Annotation(optOut) == "disabled" || nested.Text(object.Content, "metadata", "labels", optOut) == "disabled"
}

// Apply returns the object's content with the variables replaced. It works on decoded
// values, never on YAML text, so that a value cannot change an object's structure or,
// by looking like "yes" or 0744, its own meaning. Errors quote no value.
func Apply(object manifest.Object, lookup Lookup) (map[string]any, error) {
	if optsOut(object) {
		return object.Content, nil
	}
	s := substitution{lookup: lookup}
	content := s.mapping(object.Content, "", schemaOf(object))
	if len(s.problems) > 0 {
		return object.Content, object.Origin.Errorf("%s: %s", object.ID(), strings.Join(s.problems, "; "))
	}
	return content, nil
}

type substitution struct {
	lookup   Lookup
	problems []string
}

func (s *substitution) mapping(entries map[string]any, path string, at schema) map[string]any {
	out := make(map[string]any, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		entryPath := fieldpath.Key(path, key)
		out[s.text(key, entryPath)] = s.value(entries[key], entryPath, at.field(key))
	}
	return out
}

func (s *substitution) value(value any, path string, at schema) any {
	switch value := value.(type) {
	case map[string]any:
		return s.mapping(value, path, at)
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = s.value(item, fieldpath.Index(path, i), at.item())
		}
		return out
	case string:
		return s.scalar(value, path, at)
	}
	return value
}

func (s *substitution) scalar(template, path string, at schema) any {
	text := s.text(template, path)
	if text == template || !strings.HasPrefix(template, "${") {
		return text
	}
	// ${quote}${id}${quote} is how a repository written for Flux keeps a number as text.
	if first, _, _ := strings.Cut(template[len("${"):], "}"); len(text) >= 2 && text[0] == text[len(text)-1] {
		if quote, _ := s.lookup(first, true); quote == `"` || quote == `'` {
			return text[1 : len(text)-1]
		}
	}
	switch {
	case at.isText():
		return text
	case text == "true" || text == "false":
		return text == "true"
	case !number.MatchString(text):
		return text
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole
	}
	if fraction, err := strconv.ParseFloat(text, 64); err == nil && strings.Contains(text, ".") {
		return fraction
	}
	return text
}

func (s *substitution) text(template, path string) string {
	if !strings.Contains(template, "$") {
		return template
	}
	text, err := evaluate(template, s.lookup)
	if err == nil {
		return text
	}
	if name := notSet.FindStringSubmatch(err.Error()); name != nil {
		s.problems = append(s.problems, fmt.Sprintf("%s uses the variable %s, which is not set; set it, or write $${%[2]s} to keep the text", path, name[1]))
	} else {
		s.problems = append(s.problems, path+" has a ${...} that is not valid; write $${ to keep the text")
	}
	return template
}

// evaluate recovers from the library's panic on an offset that is out of range.
func evaluate(template string, lookup Lookup) (text string, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("out of range")
		}
	}()
	hasDefault := map[string]bool{}
	for _, match := range withDefault.FindAllStringSubmatch(template, -1) {
		hasDefault[match[1]] = true
	}
	return envsubst.Eval(template, func(name string) (string, bool) { return lookup(name, hasDefault[name]) })
}
