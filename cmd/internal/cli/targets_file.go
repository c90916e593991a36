package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

const (
	targetsFormat  = "1"
	maxTargetsSize = 1 << 20
)

// planTarget is one cluster of a targets file.
type planTarget struct {
	name, path        string
	snapshot, context string
	unit, namespace   string
	// variables are NAME=VALUE. values and objects are files.
	variables, values, objects []string
	line                       int
}

// readTargets reads a list of targets, which is the whole file or is under "targets".
func readTargets(input io.Reader) ([]planTarget, error) {
	data, err := io.ReadAll(io.LimitReader(input, maxTargetsSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxTargetsSize {
		return nil, fmt.Errorf("it is larger than %d MiB, so it is not a list of targets", maxTargetsSize>>20)
	}
	if data, err = decode.Text(data); err != nil {
		return nil, err
	}
	documents, err := decode.Nodes(data)
	if err != nil {
		return nil, err
	}
	documents = slices.DeleteFunc(documents, func(document *yaml.Node) bool { return document.Tag == "!!null" })
	if len(documents) != 1 {
		return nil, fmt.Errorf("it has %d YAML documents; write one, with a list of targets", len(documents))
	}
	list, err := targetList(documents[0])
	if err != nil {
		return nil, err
	}
	var targets []planTarget
	for _, item := range list.Content {
		target, err := parseTarget(item)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(targets, func(earlier planTarget) bool { return earlier.name == target.name }) {
			return nil, errorAt(item, "there is already a target named %q", target.name)
		}
		targets = append(targets, target)
	}
	return targets, nil
}

func targetList(root *yaml.Node) (*yaml.Node, error) {
	list := root
	if root.Kind == yaml.MappingNode {
		if version := decode.Field(root, "formatVersion"); version != nil && version.Value != targetsFormat {
			return nil, errorAt(version, "this gitopsctl reads formatVersion %s, not %s", targetsFormat, version.Value)
		}
		fields, err := knownFields(root, "formatVersion", "targets")
		if err != nil {
			return nil, err
		}
		list = cmp.Or(fields["targets"], root)
	}
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		return nil, errorAt(list, "expected a list of targets, each with a name, a path, and a snapshot or a context")
	}
	return list, nil
}

func parseTarget(item *yaml.Node) (planTarget, error) {
	t := planTarget{line: item.Line}
	into := map[string]*string{
		"name": &t.name, "path": &t.path, "snapshot": &t.snapshot, "context": &t.context, "unit": &t.unit, "namespace": &t.namespace,
	}
	keys := slices.Sorted(maps.Keys(into))
	fields, err := knownFields(item, slices.Concat(keys, []string{"variables", "values", "objects"})...)
	if err != nil {
		return t, err
	}
	for _, key := range keys {
		if value := fields[key]; value != nil && (value.Decode(into[key]) != nil || *into[key] == "") {
			return t, errorAt(value, "%s must be text, and not empty", key)
		}
	}
	if t.name == "" {
		return t, errorAt(item, "a target needs a name and a path")
	}
	if t.variables, err = assignments(fields["variables"]); err != nil {
		return t, err
	}
	if t.values, err = fileNames("values", fields["values"]); err != nil {
		return t, err
	}
	if t.objects, err = fileNames("objects", fields["objects"]); err != nil {
		return t, err
	}
	if t.snapshot != "" && t.context != "" {
		return t, errorAt(item, "target %q has both a snapshot and a context; keep one", t.name)
	}
	if _, err := parseUnit(t.unit); err != nil {
		return t, errorAt(fields["unit"], "%v", err)
	}
	return t, nil
}

// assignments reads a map of variables. A value is taken as it is written, so 1.10 stays 1.10.
func assignments(node *yaml.Node) ([]string, error) {
	var variables map[string]string
	if node != nil && node.Decode(&variables) != nil {
		return nil, errorAt(node, "variables must be a map of names to text, such as {region: eu-west-1}")
	}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+variables[name])
	}
	return list, nil
}

// fileNames reads one file's name, or a list of them.
func fileNames(key string, node *yaml.Node) ([]string, error) {
	if node == nil {
		return nil, nil
	}
	names := []string{node.Value}
	if node.Kind != yaml.ScalarNode && node.Decode(&names) != nil || slices.Contains(names, "") {
		return nil, errorAt(node, "%s must be a file's name, or a list of them", key)
	}
	return names, nil
}

// knownFields returns a map's values, with anchors and merges followed. A
// misspelt "snapshot" must not quietly plan against no cluster.
func knownFields(node *yaml.Node, known ...string) (map[string]*yaml.Node, error) {
	var values map[string]yaml.Node
	if node.Decode(&values) != nil {
		return nil, errorAt(node, "expected a map that gives each key once; the keys are %s", strings.Join(known, ", "))
	}
	fields := map[string]*yaml.Node{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := values[key]
		if !slices.Contains(known, key) {
			return nil, errorAt(&value, "unknown key %q; the keys are %s", key, strings.Join(known, ", "))
		}
		fields[key] = &value
	}
	return fields, nil
}

func errorAt(node *yaml.Node, format string, args ...any) error {
	return &decode.Error{Line: node.Line, Message: fmt.Sprintf(format, args...)}
}
