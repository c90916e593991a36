// Package manifest turns files into Kubernetes objects, and gathers what is
// wrong with them. Every renderer reads its files through it.
package manifest

import (
	"fmt"
	"strconv"
	"strings"
)

// Origin is a place in the source. Line is 0 when it is not known.
type Origin struct {
	File string
	Line int
}

func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return o.File + ":" + strconv.Itoa(o.Line)
}

// Errorf returns an error about this place.
func (o Origin) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", o, fmt.Errorf(format, args...))
}

// Object is one manifest, with the place it came from.
type Object struct {
	Content map[string]any
	Origin  Origin
}

// ID is what makes an object the same object. A hook may have no Name.
type ID struct {
	Group, Kind, Namespace, Name string
}

func (id ID) String() string {
	if id.Namespace == "" {
		return strings.TrimSpace(id.Kind + " " + id.Name)
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// ID returns the object's identity.
func (o Object) ID() ID {
	group, _, hasGroup := strings.Cut(Text(o.Content, "apiVersion"), "/")
	if !hasGroup {
		group = ""
	}
	return ID{
		Group:     group,
		Kind:      Text(o.Content, "kind"),
		Namespace: Text(o.Content, "metadata", "namespace"),
		Name:      Text(o.Content, "metadata", "name"),
	}
}

// Annotation returns one of the object's annotations, or "".
func (o Object) Annotation(key string) string {
	return Text(o.Content, "metadata", "annotations", key)
}

// Annotate sets one of the object's annotations.
func (o Object) Annotate(key, value string) {
	metadata := Map(o.Content, "metadata")
	if Map(metadata, "annotations") == nil {
		metadata["annotations"] = map[string]any{}
	}
	Map(metadata, "annotations")[key] = value
}

// IsSecret reports whether content is a Secret.
func IsSecret(content map[string]any) bool {
	return content["kind"] == "Secret" && content["apiVersion"] == "v1"
}

// Map returns the map at a path, or nil.
func Map(content map[string]any, path ...string) map[string]any {
	for _, key := range path {
		content, _ = content[key].(map[string]any)
	}
	return content
}

// Text returns the string at a path, or "".
func Text(content map[string]any, path ...string) string {
	last := len(path) - 1
	text, _ := Map(content, path[:last]...)[path[last]].(string)
	return text
}

// Maps returns the maps in the list at a path.
func Maps(content map[string]any, path ...string) []map[string]any {
	last := len(path) - 1
	list, _ := Map(content, path[:last]...)[path[last]].([]any)
	var maps []map[string]any
	for _, item := range list {
		if item, ok := item.(map[string]any); ok {
			maps = append(maps, item)
		}
	}
	return maps
}
