package rule

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// World is the cluster on both sides of a set of changes. It reads each thing
// once, and is not safe for concurrent use.
type World struct {
	Changes       []*Change
	Before, After *Side
	Now           time.Time
}

// NewWorld returns the World of a set of changes. It sends no request.
func NewWorld(state cluster.Reader, changes []*Change, now time.Time) *World {
	state = newCachedReader(state)
	byKind := map[schema.GroupKind][]*Change{}
	for _, change := range changes {
		kind := change.Object.GroupKind()
		byKind[kind] = append(byKind[kind], change)
	}
	return &World{
		Changes: changes, Now: now,
		Before: &Side{state: state, changes: byKind},
		After:  &Side{state: state, changes: byKind, after: true},
	}
}

// Of returns the changes to objects of one kind.
func (w *World) Of(kind schema.GroupKind) []*Change { return w.After.changes[kind] }

// Find returns the change to an object, or nil.
func (w *World) Find(object plan.Ref) *Change { return w.After.find(object) }

// WithLiveFields fills in a change from the live object, if that can be read. A plan between two revisions needs
// this: its changes have only the fields that git sets, and it "creates" objects that the platform made long ago.
func (w *World) WithLiveFields(ctx context.Context, change *Change) *Change {
	object := change.Object
	live, err := cluster.Get[Object](ctx, w.After.state, object.GroupKind(), object.Namespace, object.Name)
	if err != nil {
		return change
	}
	whole := *change
	whole.Old, whole.New = w.Before.view(*live, change), w.After.view(*live, change)
	return &whole
}

// Nodes returns the nodes in name order.
func (s *Side) Nodes(ctx context.Context) ([]*corev1.Node, error) {
	if s.nodes == nil && s.nodesErr == nil {
		s.nodes, s.nodesErr = cluster.List[corev1.Node](ctx, s, kinds.Node, "")
		slices.SortFunc(s.nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	}
	return s.nodes, s.nodesErr
}

// Selected returns the nodes that a selector matches, in name order.
func (s *Side) Selected(ctx context.Context, selector labels.Selector) ([]*corev1.Node, error) {
	nodes, err := s.Nodes(ctx)
	return Filter(nodes, func(node *corev1.Node) bool { return selector.Matches(labels.Set(node.Labels)) }), err
}

// Filter returns a new list of the items to keep.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// OldestFirst orders nodes by age, and then by name.
func OldestFirst(a, b *corev1.Node) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}
