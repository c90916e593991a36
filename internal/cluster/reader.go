// Package cluster reads the state of a cluster, from its API server or from a snapshot.
package cluster

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// Reader hands out objects as JSON, so that each user decodes only the fields it needs.
//
// Two errors prove absence: meta.IsNoMatchError, for a kind that the cluster
// does not serve, and errors.IsNotFound. Any other error means "unknown".
type Reader interface {
	// Each visits every object of a kind in a namespace, or in all for "".
	// The items of a built-in kind may lack apiVersion and kind.
	Each(ctx context.Context, kind schema.GroupKind, namespace string, visit func(object []byte) error) error
	Get(ctx context.Context, kind schema.GroupKind, namespace, name string) ([]byte, error)
}

// Absent reports whether a read's error proves that there is nothing to read.
func Absent(err error) bool { return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) }

// Withheld reports whether a read's error is permanent: the object is absent, forbidden, or not in the snapshot.
// Other errors may be transient.
func Withheld(err error) bool {
	return Absent(err) || apierrors.IsForbidden(err) || errors.Is(err, ErrNotCaptured)
}

// List decodes every object of a kind into a T.
func List[T any](ctx context.Context, r Reader, kind schema.GroupKind, namespace string) ([]*T, error) {
	var items []*T
	err := r.Each(ctx, kind, namespace, func(object []byte) error {
		item := new(T)
		items = append(items, item)
		return json.Unmarshal(object, item)
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}

// Get decodes one object into a T.
func Get[T any](ctx context.Context, r Reader, kind schema.GroupKind, namespace, name string) (*T, error) {
	object, err := r.Get(ctx, kind, namespace, name)
	if err != nil {
		return nil, err
	}
	item := new(T)
	return item, json.Unmarshal(object, item)
}
