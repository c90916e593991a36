// Package nested reads fields of decoded JSON, without copying. A field of the wrong type reads as absent, because
// validation is the API server's job.
package nested

// Value returns the value at path, or nil.
func Value(object map[string]any, path ...string) any {
	var value any = object
	for _, key := range path {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	return value
}

// Text returns the string at path.
func Text(object map[string]any, path ...string) string {
	text, _ := Value(object, path...).(string)
	return text
}

// Map returns the map at path.
func Map(object map[string]any, path ...string) map[string]any {
	m, _ := Value(object, path...).(map[string]any)
	return m
}

// Maps returns the maps in the list at path.
func Maps[M ~map[string]any](object M, path ...string) []M {
	list, _ := Value(object, path...).([]any)
	var found []M
	for _, item := range list {
		if m, ok := item.(map[string]any); ok {
			found = append(found, m)
		}
	}
	return found
}
