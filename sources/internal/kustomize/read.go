package kustomize

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

// oldFields pair each deprecated field with its replacement.
var oldFields = [][2]string{
	{"bases", "resources"}, {"commonLabels", "labels"}, {"imageTags", "images"}, {"vars", "replacements"},
	{"patchesStrategicMerge", "patches"}, {"patchesJson6902", "patches"}, {"helmChartInflationGenerator", "helmCharts"},
}

var unknownField = regexp.MustCompile(`unknown field "(.*)"`)

func find(dir tree.Path) (tree.Path, error) {
	names := slices.DeleteFunc(slices.Clone(FileNames), func(name string) bool { return !dir.Holds(name) })
	if len(names) != 1 {
		return dir, fmt.Errorf("%s: the directory has both %s; keep one", dir, strings.Join(names, " and "))
	}
	file, err := dir.Join(names[0])
	if err != nil {
		return dir, fmt.Errorf("%s/%s: %w", dir, names[0], err)
	}
	return file, nil
}

// IsComponent reports whether dir holds a Component, which cannot be built on its own.
func IsComponent(dir tree.Path) bool {
	file, err := find(dir)
	if err != nil {
		return false
	}
	data, _ := file.Read()
	documents, _ := decode.Documents(data)
	return slices.ContainsFunc(documents, func(document decode.Document) bool {
		fields, _ := document.Value.(map[string]any)
		return fields["kind"] == types.ComponentKind
	})
}

// read decodes the kustomization, and brings its old spellings up to date.
func (l *layer) read(file tree.Path) error {
	fields, err := l.fields(file)
	if err != nil {
		return err
	}
	for _, old := range oldFields {
		if fields[old[0]] != nil {
			l.Reader.Warn(l.originOfValue(old[0]), "%q is deprecated; use %q", old[0], old[1])
		}
	}
	patches, _ := fields["patches"].([]any)
	for i, patch := range patches {
		if text, isText := patch.(string); isText {
			l.Reader.Warn(l.originOfValue("patches"), "a bare file name under `patches` is deprecated; write `path: FILE` in its place")
			patches[i] = patchOf(text)
		}
	}
	data, err := encode(fields)
	if err != nil {
		return err
	}
	if err := l.Unmarshal(data); err != nil {
		if field := unknownField.FindStringSubmatch(err.Error()); field != nil {
			return l.originOfValue(field[1]).Errorf("a kustomization has no field %q here; check the spelling and the indentation", field[1])
		}
		return fmt.Errorf("%s: %s", l.file, strings.Replace(err.Error(), "json: ", "", 1))
	}
	if l.CheckEmpty() != nil {
		return l.emptyError()
	}
	l.FixKustomization()
	if problems := l.EnforceFields(); len(problems) > 0 {
		return fmt.Errorf("%s: %s", l.file, strings.Join(problems, "; "))
	}
	l.modernize()
	return nil
}

// emptyError rejects an empty kustomization. The file may have been truncated, and accepting it would delete its objects.
func (l *layer) emptyError() error {
	return fmt.Errorf(`%s: the file is empty, or sets nothing; write "resources: []" if there are to be no objects`, l.file)
}

func (l *layer) fields(file tree.Path) (map[string]any, error) {
	data, err := file.Read()
	if err != nil {
		return nil, err
	}
	documents, err := decode.Documents(data)
	if err != nil {
		return nil, decode.InFile(l.file, err)
	}
	if len(documents) == 0 {
		return nil, l.emptyError()
	}
	last := documents[len(documents)-1]
	fields, isMap := last.Value.(map[string]any)
	if !isMap || len(documents) > 1 {
		return nil, manifest.Origin{File: l.file, Line: last.Line}.Errorf("a kustomization must be one YAML map")
	}
	l.indexFile(data)
	return fields, nil
}

func (l *layer) indexFile(data []byte) {
	l.lines = map[string]int{}
	text, _ := decode.Text(data)
	roots, _ := decode.Nodes(text)
	for _, root := range roots {
		for i, node := range root.Content {
			l.indexLines(root.Content[i-i%2].Value, node)
		}
	}
}

// modernize replaces the deprecated fields that have an exact equivalent.
// Otherwise Kustomize would print a warning about each to standard error.
//
//nolint:staticcheck // deprecated fields are the point
func (l *layer) modernize() {
	var first []types.Patch
	for _, patch := range l.PatchesStrategicMerge {
		first = append(first, patchOf(string(patch)))
	}
	l.Patches, l.PatchesStrategicMerge = append(first, l.Patches...), nil
	if len(l.CommonLabels) > 0 {
		l.Labels = append(l.Labels, types.Label{Pairs: l.CommonLabels, IncludeSelectors: true})
	}
	l.CommonLabels = nil
}

func patchOf(entry string) types.Patch {
	if isInline(entry) {
		return types.Patch{Patch: entry}
	}
	return types.Patch{Path: entry}
}

// isInline reports whether an entry is YAML, in a field that takes either YAML or a file name.
func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}
