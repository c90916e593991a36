// Package diff compares two versions of an object, field by field.
package diff

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
)

var (
	bookkeeping            = []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"}
	bookkeepingAnnotations = []string{corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"}
)

// Content returns an object without its status and the server's bookkeeping.
// The result shares memory with it.
func Content(object map[string]any) map[string]any {
	if object == nil {
		return nil
	}
	content := without(object, "status")
	if metadata, ok := object["metadata"].(map[string]any); ok {
		metadata = without(metadata, bookkeeping...)
		if annotations, ok := metadata["annotations"].(map[string]any); ok {
			metadata["annotations"] = without(annotations, bookkeepingAnnotations...)
		}
		for _, section := range []string{"annotations", "labels"} {
			if entries, _ := metadata[section].(map[string]any); len(entries) == 0 {
				delete(metadata, section)
			}
		}
		content["metadata"] = metadata
	}
	return content
}

func without(m map[string]any, keys ...string) map[string]any {
	m = maps.Clone(m)
	for _, key := range keys {
		delete(m, key)
	}
	return m
}

// Fields lists the differences, in a stable order.
func Fields(before, after map[string]any) []plan.FieldDiff {
	return compareMaps("", before, after)
}

func compare(path string, before, after any) []plan.FieldDiff {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	beforeMap, wasMap := before.(map[string]any)
	afterMap, isMap := after.(map[string]any)
	// A map that comes or goes whole is still listed by key, so that a policy
	// which watches one path sees it.
	if (wasMap || before == nil) && (isMap || after == nil) {
		if diffs := compareMaps(path, beforeMap, afterMap); len(diffs) > 0 {
			return diffs
		}
	}
	beforeList, wasList := before.([]any)
	afterList, isList := after.([]any)
	if wasList && isList {
		return compareLists(path, beforeList, afterList)
	}
	return []plan.FieldDiff{{Path: path, Before: before, After: after}}
}

func compareMaps(path string, before, after map[string]any) []plan.FieldDiff {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	var diffs []plan.FieldDiff
	for _, key := range slices.Compact(keys) {
		diffs = append(diffs, compare(fieldpath.Key(path, key), before[key], after[key])...)
	}
	return diffs
}

// compareLists pairs the items up, so that one insertion does not show as a
// change to everything after it. A path has the item's new position, or its old
// one if it goes.
func compareLists(path string, before, after []any) []plan.FieldDiff {
	var diffs []plan.FieldDiff
	for i, j := 0, 0; i < len(before) || j < len(after); {
		stays := i < len(before) && hasCounterpart(after[j:], before[i])
		wasThere := j < len(after) && hasCounterpart(before[i:], after[j])
		switch {
		case i < len(before) && j < len(after) && (sameItem(before[i], after[j]) || !stays && !wasThere):
			diffs = append(diffs, compare(fieldpath.Index(path, j), before[i], after[j])...)
			i, j = i+1, j+1
		case j < len(after) && !wasThere:
			diffs = append(diffs, plan.FieldDiff{Path: fieldpath.Index(path, j), After: after[j]})
			j++
		default:
			diffs = append(diffs, plan.FieldDiff{Path: fieldpath.Index(path, i), Before: before[i]})
			i++
		}
	}
	return diffs
}

func hasCounterpart(list []any, item any) bool {
	return slices.ContainsFunc(list, func(other any) bool { return sameItem(item, other) })
}

func sameItem(a, b any) bool {
	aMap, _ := a.(map[string]any)
	bMap, _ := b.(map[string]any)
	if name, ok := aMap["name"].(string); ok {
		return name == bMap["name"]
	}
	return reflect.DeepEqual(a, b)
}
