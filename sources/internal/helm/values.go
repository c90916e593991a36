package helm

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
)

// ReadValues decodes and decrypts a values file. Errors go to the reader.
func ReadValues(reader *manifest.Reader, name string, data []byte) map[string]any {
	locked := reader.Locked
	documents := reader.Documents(name, data, decode.Helm)
	if reader.Locked > locked {
		// Any value may switch an object on or off.
		reader.Unidentified = append(reader.Unidentified, manifest.Origin{File: name})
	}
	var values map[string]any
	for _, document := range documents {
		more, isMap := document.Value.(map[string]any)
		if !isMap {
			reader.Fail(manifest.Origin{File: name, Line: document.Line}.Errorf("values must be a map"))
		}
		values = MergeValues(values, more)
	}
	// Helm reads every number in a file as a float, and templates test for that.
	return fieldpath.Rewrite(values, func(_ string, value any) any {
		if number, ok := value.(int64); ok {
			return float64(number)
		}
		return value
	})
}

// MergeValues returns a copy of base, with over merged into it map by map.
func MergeValues(base, over map[string]any) map[string]any {
	merged := fieldpath.Rewrite(base, keep)
	if merged == nil {
		merged = map[string]any{}
	}
	for key, value := range fieldpath.Rewrite(over, keep) {
		below, wasMap := merged[key].(map[string]any)
		if above, isMap := value.(map[string]any); isMap && wasMap {
			value = MergeValues(below, above)
		}
		merged[key] = value
	}
	return merged
}

func keep(_ string, value any) any { return value }

// SetValues applies assignments in the syntax of helm --set.
func SetValues(values map[string]any, assignments []string) error {
	for i, assignment := range assignments {
		// The parser's error may quote the value.
		if strvals.ParseInto(assignment, values) != nil {
			return fmt.Errorf(`chart value %d is not KEY=VALUE; a comma in a value needs a \ before it`, i+1)
		}
	}
	return nil
}

// dropExternalSchemas removes each schema for which Helm would read a file or a
// URL of the chart's choosing, and reports whether there was one.
func dropExternalSchemas(loaded *chart.Chart) (dropped bool) {
	var schema any
	if json.Unmarshal(loaded.Schema, &schema) == nil && refersOutside(schema) {
		loaded.Schema, dropped = nil, true
	}
	for _, subchart := range loaded.Dependencies() {
		dropped = dropExternalSchemas(subchart) || dropped
	}
	return dropped
}

var standardDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/20(19-09|20-12)/)?schema#?$`)

func refersOutside(schema any) bool {
	switch schema := schema.(type) {
	case []any:
		return slices.ContainsFunc(schema, refersOutside)
	case map[string]any:
		for key, value := range schema {
			target, isText := value.(string)
			isReference := key == "$ref" || key == "$dynamicRef" || key == "$recursiveRef"
			if isText && (isReference && !strings.HasPrefix(target, "#") || key == "$schema" && !standardDraft.MatchString(target)) || refersOutside(value) {
				return true
			}
		}
	}
	return false
}
