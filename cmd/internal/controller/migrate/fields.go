package migrate

import (
	"fmt"
	"maps"
	"slices"
)

// fields is a part of a spec that remembers which of its keys were read.
type fields struct {
	path     string
	values   map[string]any
	read     map[string]bool
	children []*fields
	// problems are shared by all the parts of one spec.
	problems *[]string
}

func newFields(path string, value any) *fields {
	values, _ := value.(map[string]any)
	return &fields{path: path, values: values, read: map[string]bool{}, problems: new([]string)}
}

func take[T any](f *fields, key, wanted string) T {
	f.read[key] = true
	value, ok := f.values[key].(T)
	if !ok && f.values[key] != nil {
		*f.problems = append(*f.problems, fmt.Sprintf("%s.%s must be %s", f.path, key, wanted))
	}
	return value
}

func (f *fields) text(key string) string { return take[string](f, key, "a string; put it in quotes") }
func (f *fields) flag(key string) bool   { return take[bool](f, key, "true or false") }
func (f *fields) has(key string) bool    { return f.values[key] != nil }

func (f *fields) texts(key string) []string {
	var texts []string
	for _, item := range take[[]any](f, key, "a list") {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

func (f *fields) part(key string) *fields {
	return f.child(f.path+"."+key, take[map[string]any](f, key, "a map"))
}

func (f *fields) parts(key string) []*fields {
	var parts []*fields
	for i, item := range take[[]any](f, key, "a list") {
		parts = append(parts, f.child(fmt.Sprintf("%s.%s[%d]", f.path, key, i), item))
	}
	return parts
}

func (f *fields) child(path string, value any) *fields {
	child := newFields(path, value)
	child.problems = f.problems
	f.children = append(f.children, child)
	return child
}

// markRead marks keys as read, and returns the paths of those that were unread and are not empty.
func (f *fields) markRead(keys ...string) []string {
	var paths []string
	for _, key := range keys {
		if !f.read[key] && !isEmpty(f.values[key]) {
			paths = append(paths, f.path+"."+key)
		}
		f.read[key] = true
	}
	return paths
}

// unread returns the paths of all the keys that were not read, at every depth, and marks them as read.
func (f *fields) unread() []string {
	paths := f.markRead(slices.Sorted(maps.Keys(f.values))...)
	for _, child := range f.children {
		paths = append(paths, child.unread()...)
	}
	return paths
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return value == nil || value == false || value == ""
	}
}
