package openshift

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// mergeSet is a set of objects that the operator merges into one result. The effect of a change to one of them
// depends on the others.
type mergeSet[T any] struct {
	before, after map[plan.Ref]T
	// written are the members that the changes create or update.
	written []plan.Ref
	// err is set if some members could not be read. The members that change are still included.
	err error
}

func readMergeSet[T any](ctx context.Context, w *rule.World, parse func(rule.Object) T, kinds ...schema.GroupKind) *mergeSet[T] {
	f := &mergeSet[T]{before: map[plan.Ref]T{}}
	for _, kind := range kinds {
		objects, err := cluster.List[rule.Object](ctx, w.Before, kind, "")
		if err != nil && !cluster.Absent(err) {
			f.err = err
		}
		for _, object := range objects {
			f.before[plan.Ref{Group: kind.Group, Kind: kind.Kind, Name: object.Text("metadata.name")}] = parse(*object)
		}
	}
	f.after = maps.Clone(f.before)
	for _, kind := range kinds {
		for _, change := range w.Of(kind) {
			// Offline, a kind whose scope is not known may have been given a namespace.
			member := change.Object
			member.Namespace = ""
			whole := w.WithLiveFields(ctx, change)
			if whole.Old != nil {
				f.before[member] = parse(whole.Old)
			}
			if delete(f.after, member); whole.New != nil {
				f.after[member] = parse(whole.New)
				f.written = append(f.written, change.Object)
			}
		}
	}
	return f
}

// ifFirst returns the members before and after a change, if that change is made before the others.
func (f *mergeSet[T]) ifFirst(c *rule.Change) (from, to map[plan.Ref]T) {
	return f.before, withMemberFrom(f.before, f.after, c.Object)
}

// ifLast returns the members before and after a change, if that change is made as late as possible. A deletion
// comes after all other changes, and a write after the other writes.
func (f *mergeSet[T]) ifLast(c *rule.Change) (from, to map[plan.Ref]T) {
	to = f.after
	if c.New != nil {
		to = maps.Clone(f.before)
		maps.Copy(to, f.after)
	}
	return withMemberFrom(to, f.before, c.Object), to
}

// withMemberFrom returns a copy of members in which one object is taken from other.
func withMemberFrom[T any](members, other map[plan.Ref]T, object plan.Ref) map[plan.Ref]T {
	object.Namespace = ""
	members = maps.Clone(members)
	delete(members, object)
	if member, ok := other[object]; ok {
		members[object] = member
	}
	return members
}

// differencesInAnyOrder returns the differences that a change makes if it goes first or last, because any of the
// other changes may be held back. A deletion is instead ordered after the writes, so that moving content to
// another object disrupts nothing.
func (f *mergeSet[T]) differencesInAnyOrder(p *platform, c *rule.Change, first, last []difference, t *trigger) []difference {
	if c.New != nil {
		return append(last, first...)
	}
	if p.action(first).Compare(p.action(last)) > 0 {
		t.needs = f.written
	}
	return last
}
