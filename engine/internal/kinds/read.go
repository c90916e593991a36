package kinds

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The readers below copy nothing, and take a field of the wrong type for an
// absent one: rejecting that is the API server's job.

// Field returns the value at path, or nil.
func Field(object map[string]any, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	return value
}

// Text returns the string at path.
func Text(object map[string]any, path ...string) string {
	text, _ := Field(object, path...).(string)
	return text
}

// Map returns the map at path.
func Map(object map[string]any, path ...string) map[string]any {
	m, _ := Field(object, path...).(map[string]any)
	return m
}

// Maps returns the maps in the list at path.
func Maps(object map[string]any, path ...string) []map[string]any {
	list, _ := Field(object, path...).([]any)
	var found []map[string]any
	for _, item := range list {
		if m, ok := item.(map[string]any); ok {
			found = append(found, m)
		}
	}
	return found
}

// ContentKeys returns, in order, the top-level fields that say more than which object it is.
func ContentKeys(object map[string]any) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(object)), func(key string) bool {
		return key == "apiVersion" || key == "kind" || key == "metadata"
	})
}
