package files

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

// Documents reads a data file. Each document is nested under the file's folder,
// as OPA does it.
func (f File) Documents() ([]map[string]any, error) {
	// A failed export leaves an empty file. Accepting it would silently drop its settings.
	if len(bytes.TrimSpace(f.Content)) == 0 {
		return nil, fmt.Errorf("%s is empty; if it is meant to be, write {} in it", f.Name)
	}
	documents, err := decode.Documents(f.Content)
	if err != nil {
		return nil, decode.InFile(f.Name, err)
	}
	var placed []map[string]any
	for _, document := range documents {
		value := document.Value
		if len(f.Folder) > 0 && holdsSettings(value) {
			return nil, fmt.Errorf("%s:%d: these settings would do nothing, since a file in a subfolder goes under data.%s; move it to the top, or give the file itself as data",
				f.Name, document.Line, strings.Join(f.Folder, "."))
		}
		for _, folder := range slices.Backward(f.Folder) {
			value = map[string]any{folder: value}
		}
		object, isMap := value.(map[string]any)
		if !isMap {
			return nil, fmt.Errorf("%s:%d: data must be a map at its top level; put this under a key", f.Name, document.Line)
		}
		placed = append(placed, object)
	}
	return placed, nil
}

func holdsSettings(document any) bool {
	top, _ := document.(map[string]any)
	ours, _ := top["gitopsctl"].(map[string]any)
	return ours["settings"] != nil
}

// Merge adds from to into. No file wins over another: two values for one key are an error.
func Merge(into, from map[string]any) error { return merge("data", into, from) }

func merge(at string, into, from map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(from)) {
		old, taken := into[key]
		oldMap, wasMap := old.(map[string]any)
		newMap, isMap := from[key].(map[string]any)
		switch {
		case !taken:
			into[key] = from[key]
		case wasMap && isMap:
			if err := merge(at+"."+key, oldMap, newMap); err != nil {
				return err
			}
		case !reflect.DeepEqual(old, from[key]):
			return fmt.Errorf("%s.%s already has another value, from an earlier data file; set it in one place", at, key)
		}
	}
	return nil
}
