// Package trace compares two renders of one source, to see where an input went.
package trace

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
)

// Pair returns each object's match among the others, or a zero Object. A match has
// the same origin and kind, and usually the same name. Objects whose names differ
// are paired in order, if both renders have the same number of them.
func Pair(objects, others []manifest.Object) []manifest.Object {
	type originAndKind struct {
		origin manifest.Origin
		kind   string
	}
	type originAndID struct {
		origin manifest.Origin
		id     manifest.ID
	}
	named := make(map[originAndID]int, len(others))
	for i, other := range others {
		named[originAndID{other.Origin, other.ID()}] = i
	}
	matches, taken := make([]manifest.Object, len(objects)), make([]bool, len(others))
	unmatched := map[originAndKind][]int{}
	for i, object := range objects {
		id := object.ID()
		if at, ok := named[originAndID{object.Origin, id}]; ok && id.Name != "" {
			matches[i], taken[at] = others[at], true
		} else {
			unmatched[originAndKind{object.Origin, id.Kind}] = append(unmatched[originAndKind{object.Origin, id.Kind}], i)
		}
	}
	unmatchedOthers := map[originAndKind][]manifest.Object{}
	for i, other := range others {
		if key := (originAndKind{other.Origin, other.ID().Kind}); !taken[i] {
			unmatchedOthers[key] = append(unmatchedOthers[key], other)
		}
	}
	for key, positions := range unmatched {
		for i := 0; i < len(positions) && len(positions) == len(unmatchedOthers[key]); i++ {
			matches[positions[i]] = unmatchedOthers[key][i]
		}
	}
	return matches
}

// Differences returns the paths of the scalars in object that match lacks or has another value for.
func Differences(object, match map[string]any) []string {
	if reflect.DeepEqual(object, match) {
		return nil
	}
	others := scalars(match)
	return pathsWhere(object, func(path string, value any) bool {
		other, ok := others[path]
		return !ok || other != value
	})
}

// Find returns the paths of the scalars whose text passes a test.
func Find(object map[string]any, test func(text string) bool) []string {
	return pathsWhere(object, func(_ string, value any) bool { return test(fmt.Sprint(value)) })
}

// Values returns the scalars at paths.
func Values(object map[string]any, paths []string) []any {
	all, values := scalars(object), make([]any, len(paths))
	for i, path := range paths {
		values[i] = all[path]
	}
	return values
}

func pathsWhere(object map[string]any, test func(path string, value any) bool) []string {
	all := scalars(object)
	maps.DeleteFunc(all, func(path string, value any) bool { return !test(path, value) })
	return slices.Sorted(maps.Keys(all))
}

func scalars(object map[string]any) map[string]any {
	all := map[string]any{}
	fieldpath.Rewrite(object, func(path string, value any) any {
		all[path] = value
		return nil
	})
	return all
}

// Renames maps the name of each of from to that of its match in to, where they differ.
func Renames(from, to []manifest.Object) map[string]string {
	names := map[string]string{}
	for i, object := range from {
		if old, name := object.ID().Name, to[i].ID().Name; old != "" && old != name {
			names[old] = name
		}
	}
	return names
}

// Rename returns object with each value that is one of the names replaced.
func Rename(object map[string]any, names map[string]string) map[string]any {
	if len(names) == 0 {
		return object
	}
	return fieldpath.Rewrite(object, func(_ string, value any) any {
		if text, _ := value.(string); names[text] != "" {
			return names[text]
		}
		return value
	})
}

// StableName replaces the random end of an object's name with a digest of its
// content, leaving out the volatile paths and the random names.
func StableName(object manifest.Object, otherName string, volatile []string, names map[string]string) string {
	random := slices.Collect(maps.Values(names))
	content := scalars(object.Content)
	maps.DeleteFunc(content, func(path string, value any) bool {
		text, _ := value.(string)
		return slices.Contains(volatile, path) || slices.Contains(random, text)
	})
	digest := sha256.Sum256(fmt.Append(nil, content))

	words, otherWords := strings.Split(object.ID().Name, "-"), strings.Split(otherName, "-")
	shared := 0
	for shared < min(len(words), len(otherWords))-1 && words[shared] == otherWords[shared] {
		shared++
	}
	prefix := strings.ToLower(object.ID().Kind)
	if shared > 0 {
		prefix = strings.Join(words[:shared], "-")
	}
	const digits, longestLabel = 8, 63
	return prefix[:min(len(prefix), longestLabel-digits-1)] + "-" + hex.EncodeToString(digest[:])[:digits]
}
