package cluster

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// Object is an object as a cluster reported it. Only this package can create one, so a manifest can never reach a
// health check.
type Object struct {
	content *unstructured.Unstructured
}

// Content returns the object's fields. They are shared: copy before changing.
func (o *Object) Content() *unstructured.Unstructured { return o.content }

func decodeObject(data []byte, kind schema.GroupVersionKind) (*Object, error) {
	content := &unstructured.Unstructured{}
	if err := json.Unmarshal(data, &content.Object); err != nil {
		return nil, fmt.Errorf("decoding a %s: %w", kind.Kind, err)
	}
	if content.GetKind() == "" {
		content.SetGroupVersionKind(kind)
	}
	return &Object{content: content}, nil
}
