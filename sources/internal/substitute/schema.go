package substitute

import (
	"reflect"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
)

// textFields hold only text, by convention, in a kind whose type is not known.
var textFields = []string{"metadata", "labels", "annotations", "matchLabels", "nodeSelector", "env", "args", "command", "name", "namespace", "image", "tag"}

// schema is what is known of a field's type.
type schema struct {
	// goType is nil where the kind or the field is not a built-in one.
	goType reflect.Type
	// byName is set at and below one of the textFields.
	byName bool
}

func schemaOf(object manifest.Object) schema {
	kind := runtimeschema.FromAPIVersionAndKind(nested.Text(object.Content, "apiVersion"), object.ID().Kind)
	return schema{goType: scheme.Scheme.AllKnownTypes()[kind]}
}

func (s schema) isText() bool {
	if s.goType == nil {
		return s.byName
	}
	return s.goType.Kind() == reflect.String || s.goType == reflect.TypeFor[[]byte]()
}

func (s schema) field(key string) schema {
	next := schema{byName: s.byName || slices.Contains(textFields, key)}
	switch {
	case s.goType == nil:
	case s.goType.Kind() == reflect.Map:
		next.goType = indirect(s.goType.Elem())
	case s.goType.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(s.goType) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == key {
				next.goType = indirect(field.Type)
				break
			}
		}
	}
	return next
}

func (s schema) item() schema {
	if s.goType != nil && s.goType.Kind() == reflect.Slice {
		return schema{goType: indirect(s.goType.Elem()), byName: s.byName}
	}
	return schema{byName: s.byName}
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
