package fields

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// find follows a managedFields path through decoded JSON.
func find(node any, path fieldpath.Path) (any, bool) {
	for _, element := range path {
		switch current := node.(type) {
		case map[string]any:
			if element.FieldName == nil || current[*element.FieldName] == nil {
				return nil, false
			}
			node = current[*element.FieldName]
		case []any:
			at := indexOf(current, element)
			if at < 0 {
				return nil, false
			}
			node = current[at]
		default:
			return nil, false
		}
	}
	return node, true
}

// indexOf finds a list item by its keys or its value.
func indexOf(list []any, element fieldpath.PathElement) int {
	return slices.IndexFunc(list, func(item any) bool {
		if element.Value != nil {
			return value.Equals(*element.Value, value.NewValueInterface(item))
		}
		fields, isMap := item.(map[string]any)
		return isMap && element.Key != nil && !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
			// A manifest may leave out a key that has a default, such as a port's protocol.
			return fields[key.Name] != nil && !value.Equals(key.Value, value.NewValueInterface(fields[key.Name]))
		})
	})
}

// remove deletes the field at path, unless something in kept lies within it.
func remove(object map[string]any, path fieldpath.Path, kept *fieldpath.Set) bool {
	for _, element := range path {
		kept = kept.WithPrefix(element)
	}
	node, found := find(object, path)
	if !found || !kept.Empty() {
		return false
	}
	last, above := path[len(path)-1], path[:len(path)-1]
	parent, _ := find(object, above)
	if fields, isMap := parent.(map[string]any); isMap {
		// Owning the map of labels is not owning the labels in it.
		if inner, _ := node.(map[string]any); len(inner) > 0 && (*last.FieldName == "labels" || *last.FieldName == "annotations") {
			return false
		}
		// An item goes whole or not at all, and is found by its keys.
		if len(above) > 0 && isKeyOf(above[len(above)-1], *last.FieldName) {
			return false
		}
		delete(fields, *last.FieldName)
		return true
	}
	list, _ := parent.([]any)
	holder, _ := find(object, above[:len(above)-1])
	fields, isMap := holder.(map[string]any)
	if !isMap {
		return false
	}
	at, name := indexOf(list, last), *above[len(above)-1].FieldName
	fields[name] = slices.Delete(slices.Clone(list), at, at+1)
	if len(list) == 1 {
		delete(fields, name)
	}
	return true
}

func isKeyOf(item fieldpath.PathElement, name string) bool {
	return item.Key != nil && slices.ContainsFunc(*item.Key, func(key value.Field) bool { return key.Name == name })
}
