package rule

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/internal/nested"
)

// Object is decoded JSON. Its methods take paths of plain keys, such as spec.template.
type Object map[string]any

// Field returns the value at a path, or nil.
func (o Object) Field(path string) any { return nested.Value(o, strings.Split(path, ".")...) }

// Text returns the string at a path, or "".
func (o Object) Text(path string) string {
	text, _ := o.Field(path).(string)
	return text
}

// Map returns the object at a path, or nil.
func (o Object) Map(path string) Object {
	object, _ := o.Field(path).(map[string]any)
	return object
}

// Items returns the objects in the list at a path.
func (o Object) Items(path string) []Object { return nested.Maps(o, strings.Split(path, ".")...) }

// Strings returns the strings in the list at a path.
func (o Object) Strings(path string) []string {
	list, _ := o.Field(path).([]any)
	var items []string
	for _, item := range list {
		if text, ok := item.(string); ok {
			items = append(items, text)
		}
	}
	return items
}

// StringMap returns the labels, or the like, at a path.
func (o Object) StringMap(path string) map[string]string {
	set := map[string]string{}
	for key, value := range o.Map(path) {
		set[key], _ = value.(string)
	}
	return set
}

// Decode converts decoded JSON to a T. Nil gives the zero T.
func Decode[T any](value any) (T, error) {
	var decoded T
	data, err := json.Marshal(value)
	if err == nil {
		err = kjson.Unmarshal(data, &decoded)
	}
	return decoded, err
}

// Same compares decoded JSON as a controller would after decoding it: absent,
// null and empty are alike.
func Same(a, b any) bool {
	return bytes.Equal(Canonical(a), Canonical(b))
}

// Canonical returns an encoding that is equal for two values exactly when Same accepts them.
func Canonical(value any) []byte {
	// Only a top-level "" counts as absent. A nested "" may be a label's value, which differs from no label.
	if value == "" {
		value = nil
	}
	data, _ := json.Marshal(withoutEmpty(value)) // decoded JSON always encodes
	return data
}

func withoutEmpty(value any) any {
	switch value := value.(type) {
	case Object:
		return withoutEmpty(map[string]any(value))
	case map[string]any:
		kept := map[string]any{}
		for key, field := range value {
			if field = withoutEmpty(field); field != nil {
				kept[key] = field
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case []any:
		var kept []any
		for _, item := range value {
			kept = append(kept, withoutEmpty(item))
		}
		if kept == nil {
			return nil
		}
		return kept
	}
	return value
}

// Change is a change that is still to be made. Old is nil for a create, and New for a deletion.
type Change struct {
	Object   plan.Ref
	Old, New Object
	// Unknown are the paths that could not be compared.
	Unknown []string
	// Recreated is set when the object is deleted and created again.
	Recreated bool
}

// Deleted reports whether the object is deleted, even if it is then created again.
func (c *Change) Deleted() bool { return c.New == nil || c.Recreated }

// ChangedLabels returns the keys of the labels that change or may change, except for gitopsctl's own labels.
func (c *Change) ChangedLabels() []string {
	before, after := c.Old.StringMap("metadata.labels"), c.New.StringMap("metadata.labels")
	all := maps.Clone(before)
	maps.Copy(all, after)
	return Filter(slices.Sorted(maps.Keys(all)), func(key string) bool {
		was, had := before[key]
		is, has := after[key]
		return !strings.HasPrefix(key, "gitopsctl.io/") && (had != has || was != is || c.Uncompared(fieldpath.Key("metadata.labels", key)))
	})
}

// Uncompared reports whether anything at or below the paths could not be compared.
func (c *Change) Uncompared(paths ...string) bool {
	return slices.ContainsFunc(c.Unknown, func(unknown string) bool {
		return fieldpath.Within(unknown, paths...) ||
			slices.ContainsFunc(paths, func(path string) bool { return fieldpath.Within(path, unknown) })
	})
}

// Touches reports whether anything at or below the paths has changed, or may have.
func (c *Change) Touches(paths ...string) bool { return len(c.Touched(paths...)) > 0 }

// Touched returns the paths for which Touches is true.
func (c *Change) Touched(paths ...string) []string {
	var touched []string
	for _, path := range paths {
		if c.Uncompared(path) || !Same(c.Old.Field(path), c.New.Field(path)) {
			touched = append(touched, path)
		}
	}
	return touched
}

// TouchedBelow returns the fields of parent for which Touches is true, except the exempt ones.
func (c *Change) TouchedBelow(parent string, exempt ...string) []string {
	fields := Object{}
	maps.Copy(fields, c.Old.Map(parent))
	maps.Copy(fields, c.New.Map(parent))
	var paths []string
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(exempt, key) {
			paths = append(paths, parent+"."+key)
		}
	}
	return c.Touched(paths...)
}
