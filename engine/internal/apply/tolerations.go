package apply

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/internal/fields"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/nested"
)

// Tolerations are replaced, never merged. A forced apply does that by itself
// only when the manifest has a list and the list is atomic. For a built-in kind
// with no list, we send an empty one. For a custom resource, which would store
// the empty list or merge with it, fields.Claim makes the entries ours instead.

func clearTolerations(o *desired.Object, body, before *unstructured.Unstructured, shared bool) {
	path := kinds.PodSpecPath(o.Ref.GroupKind())
	if path == nil || o.Keys.KeepTolerations || tolerationsAreFixed(before) || len(tolerationsAt(before.Object, path)) == 0 {
		return
	}
	podSpec := nested.Map(body.Object, path...)
	switch {
	case podSpec != nil && podSpec["tolerations"] == nil:
		podSpec["tolerations"] = []any{}
	case podSpec == nil && !shared:
		// This fails only if the manifest has a scalar on the way, which the server will reject.
		_ = unstructured.SetNestedSlice(body.Object, []any{}, slices.Concat(path, []string{"tolerations"})...)
	}
}

// tolerationsAreFixed reports whether the server refuses to remove the object's tolerations.
func tolerationsAreFixed(object *unstructured.Unstructured) bool {
	return kinds.Of(object) == kinds.Pod ||
		kinds.Of(object) == kinds.Job && (nested.Value(object.Object, "spec", "suspend") != true || nested.Value(object.Object, "status", "startTime") != nil)
}

func tolerationsAt(object map[string]any, parent []string) []map[string]any {
	return nested.Maps(nested.Map(object, parent...), "tolerations")
}

// explainTolerations names each entry that goes, and warns of those that should and cannot.
func explainTolerations(p *Preview, record fields.Record) {
	before := p.Before()
	for _, parent := range tolerationParents(nil, before.Object) {
		for _, entry := range tolerationsAt(before.Object, parent) {
			writer := record.WriterOf(parent, entry)
			switch {
			case p.After != nil && !hasToleration(p.After.Object, parent, entry):
				note := "removes toleration " + describeToleration(entry)
				if writer != "" {
					note += ", written by " + writer
				}
				p.Notes = append(p.Notes, note)
			case writer != "" && tolerationsAreFixed(before) && !p.Object.Keys.KeepTolerations &&
				!hasToleration(p.Object.Manifest.Object, parent, entry) && !isPodDefault(before, entry):
				p.Warnings = append(p.Warnings, fmt.Sprintf("toleration %s, written by %s, cannot be removed from a %s in place; delete it, and the next sync creates it without",
					describeToleration(entry), writer, before.GetKind()))
			}
		}
	}
}

func hasToleration(object map[string]any, parent []string, entry map[string]any) bool {
	return slices.ContainsFunc(tolerationsAt(object, parent), func(other map[string]any) bool { return reflect.DeepEqual(entry, other) })
}

// isPodDefault recognises the two entries that admission gives every pod.
func isPodDefault(object *unstructured.Unstructured, entry map[string]any) bool {
	key := nested.Text(entry, "key")
	return kinds.Of(object) == kinds.Pod && entry["tolerationSeconds"] != nil &&
		(key == "node.kubernetes.io/not-ready" || key == "node.kubernetes.io/unreachable")
}

// tolerationParents finds the maps that have a list of tolerations.
func tolerationParents(path []string, node map[string]any) [][]string {
	var parents [][]string
	for _, key := range slices.Sorted(maps.Keys(node)) {
		child, isMap := node[key].(map[string]any)
		switch {
		case key == "tolerations":
			parents = append(parents, path)
		case isMap && (path != nil || key != "status" && key != "metadata"):
			parents = append(parents, tolerationParents(slices.Concat(path, []string{key}), child)...)
		}
	}
	return parents
}

func describeToleration(entry map[string]any) string {
	var parts []string
	for _, key := range []string{"key", "operator", "value", "effect", "tolerationSeconds"} {
		if entry[key] != nil {
			parts = append(parts, fmt.Sprintf("%s: %v", key, entry[key]))
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
