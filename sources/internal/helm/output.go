package helm

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
)

// separator is where Helm splits a template's output. Unlike YAML it needs
// nothing after the dashes, and charts that trim white space rely on that.
var separator = regexp.MustCompile(`(?m)^---[ \t]*`)

func (o *output) objects(reader *manifest.Reader, dialect decode.Dialect, second bool) (crds, templated []manifest.Object) {
	for _, crd := range o.crds {
		crds = append(crds, reader.Manifests(crd.shownAs, crd.data, dialect)...)
	}
	rendered := o.first
	if second {
		rendered = o.second
	}
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		templated = append(templated, o.templates[name].objects(reader, dialect, rendered[name])...)
	}
	if o.other != nil {
		_, others := o.other.objects(reader, dialect, second)
		templated = append(templated, missingHooks(templated, others, o.otherEvents)...)
	}
	return crds, templated
}

// objects decodes the output of the template f.
func (f file) objects(reader *manifest.Reader, dialect decode.Dialect, rendered string) []manifest.Object {
	var documents []decode.Document
	before := 0
	for _, text := range separator.Split(rendered, -1) {
		// Helm ends each document with a line break. That matters if the last value is a block scalar.
		read, err := reader.Decode([]byte(text+"\n"), dialect)
		if fault, ok := errors.AsType[*decode.Error](err); ok {
			err = fmt.Errorf("line %d of the template's output: %s", before+fault.Line, fault.Message)
		}
		if err != nil {
			reader.Fail(fmt.Errorf("%s: %w", f.shownAs, err))
			return nil
		}
		documents, before = append(documents, read...), before+strings.Count(text, "\n")
	}
	documents = decode.Flatten(documents)
	for i := range documents {
		content, _ := documents[i].Value.(map[string]any)
		documents[i].Line = f.lineOf(nested.Text(content, "kind"))
	}
	return reader.Objects(f.shownAs, documents)
}

// lineOf finds where the template starts its first object of a kind, or else gives its first line.
func (f file) lineOf(kind string) int {
	lines := bytes.Split(f.data, []byte("\n"))
	at := slices.IndexFunc(lines, func(line []byte) bool { return string(bytes.TrimSpace(line)) == "kind: "+kind })
	if at > 0 && bytes.HasPrefix(bytes.TrimSpace(lines[at-1]), []byte("apiVersion:")) {
		at--
	}
	return max(at, 0) + 1
}

var templateName = regexp.MustCompile(`[^\s():"]+/templates/[^\s():"]+`)

// explain replaces the template names in an error from Helm with their paths in the source.
func (o *output) explain(err error, c *Chart) error {
	if !templateName.MatchString(err.Error()) {
		return fmt.Errorf("%s: %w", c.location, err)
	}
	return errors.New(templateName.ReplaceAllStringFunc(err.Error(), func(name string) string {
		if template, ok := o.templates[name]; ok {
			return template.shownAs
		}
		return name
	}))
}
