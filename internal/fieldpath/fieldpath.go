// Package fieldpath names the fields of decoded JSON, in the one spelling that
// plans, masks and ignore rules share: spec.containers[0].image, and
// metadata.labels["example.com/team"] for a key that is not a plain word.
package fieldpath

import (
	"slices"
	"strconv"
	"strings"
)

// Key returns the path of a map's entry.
func Key(parent, key string) string {
	switch {
	case key == "" || strings.ContainsFunc(key, needsQuotes):
		return parent + "[" + strconv.Quote(key) + "]"
	case parent == "":
		return key
	default:
		return parent + "." + key
	}
}

func needsQuotes(r rune) bool {
	plain := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '-'
	return !plain
}

// Index returns the path of a list's item.
func Index(parent string, i int) string {
	return parent + "[" + strconv.Itoa(i) + "]"
}

// Within reports whether path is one of the ancestors, or lies below one.
func Within(path string, ancestors ...string) bool {
	return slices.ContainsFunc(ancestors, func(ancestor string) bool {
		rest, ok := strings.CutPrefix(path, ancestor)
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// Rewrite returns a copy of object in which each scalar is what replace returns for it.
func Rewrite(object map[string]any, replace func(path string, scalar any) any) map[string]any {
	if object == nil {
		return nil
	}
	return rewriteMap("", object, replace)
}

func rewriteMap(path string, object map[string]any, replace func(string, any) any) map[string]any {
	out := make(map[string]any, len(object))
	for key, value := range object {
		out[key] = rewrite(Key(path, key), value, replace)
	}
	return out
}

func rewrite(path string, value any, replace func(string, any) any) any {
	switch value := value.(type) {
	case map[string]any:
		return rewriteMap(path, value, replace)
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = rewrite(Index(path, i), item, replace)
		}
		return out
	default:
		return replace(path, value)
	}
}
