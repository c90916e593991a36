// Package manifest turns files into Kubernetes objects, and gathers what is
// wrong with them. Every renderer reads its files through it.
package manifest

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/nested"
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

// ID identifies an object. A hook may have no Name.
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
	group, _, hasGroup := strings.Cut(nested.Text(o.Content, "apiVersion"), "/")
	if !hasGroup {
		group = ""
	}
	return ID{
		Group:     group,
		Kind:      nested.Text(o.Content, "kind"),
		Namespace: nested.Text(o.Content, "metadata", "namespace"),
		Name:      nested.Text(o.Content, "metadata", "name"),
	}
}

// Annotation returns one of the object's annotations, or "".
func (o Object) Annotation(key string) string {
	return nested.Text(o.Content, "metadata", "annotations", key)
}

// Annotate sets one of the object's annotations.
func (o Object) Annotate(key, value string) { o.setMetadata("annotations", key, value) }

// AddMetadata sets labels and annotations of the object.
func (o Object) AddMetadata(labels, annotations map[string]string) {
	for key, value := range labels {
		o.setMetadata("labels", key, value)
	}
	for key, value := range annotations {
		o.Annotate(key, value)
	}
}

func (o Object) setMetadata(section, key, value string) {
	metadata := nested.Map(o.Content, "metadata")
	if metadata == nil {
		return // Check reports it
	}
	if nested.Map(metadata, section) == nil {
		metadata[section] = map[string]any{}
	}
	nested.Map(metadata, section)[key] = value
}

// IsSecret reports whether content is a Secret.
func IsSecret(content map[string]any) bool {
	return content["kind"] == "Secret" && content["apiVersion"] == "v1"
}
