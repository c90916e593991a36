package drain

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// source reads the cluster's objects with the earlier changes made. It lives
// for one Simulate call.
type source struct {
	ctx     context.Context
	reader  cluster.Reader
	changes map[schema.GroupKind]map[plan.Ref]*unstructured.Unstructured
}

func newSource(ctx context.Context, reader cluster.Reader, earlier []Change) *source {
	s := &source{ctx: ctx, reader: reader, changes: map[schema.GroupKind]map[plan.Ref]*unstructured.Unstructured{}}
	for _, change := range earlier {
		kind := change.Object.GroupKind()
		if s.changes[kind] == nil {
			s.changes[kind] = map[plan.Ref]*unstructured.Unstructured{}
		}
		s.changes[kind][change.Object] = change.After
	}
	return s
}

// unchanged returns a source without the earlier changes.
func (s *source) unchanged() *source { return &source{ctx: s.ctx, reader: s.reader} }

// deletes reports whether the earlier changes delete an object.
func (s *source) deletes(object plan.Ref) bool {
	after, changed := s.changes[object.GroupKind()][object]
	return changed && after == nil
}

func (s *source) changedOf(kind schema.GroupKind) []plan.Ref {
	return slices.SortedFunc(maps.Keys(s.changes[kind]), plan.Ref.Compare)
}

// each visits every object of a kind. A kind that is not served has none.
func each[T any](s *source, kind schema.GroupKind, visit func(*T)) error {
	decodeAndVisit := func(data []byte) error {
		object, err := decodeAs[T](kind, data)
		if err == nil {
			visit(object)
		}
		return err
	}
	seen := map[plan.Ref]bool{}
	err := s.reader.Each(s.ctx, kind, "", func(data []byte) error {
		if len(s.changes[kind]) == 0 {
			return decodeAndVisit(data)
		}
		named, err := decodeAs[namedObject](kind, data)
		if err != nil {
			return err
		}
		ref := named.Metadata.ref(kind)
		seen[ref] = true
		if data, err = s.changed(ref, data); data == nil || err != nil {
			return err
		}
		return decodeAndVisit(data)
	})
	if err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	for _, ref := range s.changedOf(kind) {
		if seen[ref] || s.deletes(ref) {
			continue
		}
		data, err := s.changed(ref, nil)
		if err == nil {
			err = decodeAndVisit(data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// get returns nil for an object that does not exist.
func get[T any](s *source, ref plan.Ref) (*T, error) {
	data, err := s.reader.Get(s.ctx, ref.GroupKind(), ref.Namespace, ref.Name)
	_, isChanged := s.changes[ref.GroupKind()][ref]
	if err != nil && !isChanged && !cluster.Absent(err) {
		return nil, err
	}
	if data, err = s.changed(ref, data); len(data) == 0 || err != nil {
		return nil, err
	}
	return decodeAs[T](ref.GroupKind(), data)
}

// changed returns an object as the earlier changes leave it; nil if they delete it.
func (s *source) changed(ref plan.Ref, live []byte) ([]byte, error) {
	after, isChanged := s.changes[ref.GroupKind()][ref]
	if !isChanged {
		return live, nil
	}
	if after == nil {
		return nil, nil
	}
	// No manifest sets a status.
	var kept struct {
		Status jsontext.Value `json:"status"`
	}
	content := maps.Clone(after.Object)
	if json.Unmarshal(live, &kept) == nil && kept.Status != nil {
		content["status"] = kept.Status
	}
	return json.Marshal(content)
}

func decodeAs[T any](kind schema.GroupKind, data []byte) (*T, error) {
	object := new(T)
	// Looking for duplicate names costs a third of the time, and the API server writes none.
	if err := json.Unmarshal(data, object, jsontext.AllowDuplicateNames(true)); err != nil {
		var named namedObject
		_ = json.Unmarshal(data, &named) // only to name it
		return nil, fmt.Errorf("%s is malformed: %w", named.Metadata.ref(kind), err)
	}
	return object, nil
}

// lazy reads something on first use. Most clusters never need it.
type lazy[T any] struct {
	done  bool
	value T
	err   error
}

func (l *lazy[T]) get(read func() (T, error)) (T, error) {
	if !l.done {
		l.value, l.err = read()
		l.done = true
	}
	return l.value, l.err
}
