package openshift

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// family is the objects that are merged into one result, so that what a change
// to one of them does turns on the others.
type family[T any] struct {
	before, after map[plan.Ref]T
	// written are the members that the changes create or update.
	written []plan.Ref
	// err is set if some members could not be read. Those that change are there all the same.
	err error
}

func readFamily[T any](ctx context.Context, w *rule.World, parse func(rule.Object) T, kinds ...schema.GroupKind) *family[T] {
	f := &family[T]{before: map[plan.Ref]T{}}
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
			whole := w.Whole(ctx, change)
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

// first returns the members on both sides of a change, if it is made before the others.
func (f *family[T]) first(c *rule.Change) (from, to map[plan.Ref]T) {
	return f.before, swapped(f.before, f.after, c.Object)
}

// last returns the members on both sides of a change, if it is made as late as
// it can be: a deletion after all the others, and a write after the other writes.
func (f *family[T]) last(c *rule.Change) (from, to map[plan.Ref]T) {
	to = f.after
	if c.New != nil {
		to = maps.Clone(f.before)
		maps.Copy(to, f.after)
	}
	return swapped(to, f.before, c.Object), to
}

// swapped returns members, with one of them as it is in other.
func swapped[T any](members, other map[plan.Ref]T, object plan.Ref) map[plan.Ref]T {
	object.Namespace = ""
	members = maps.Clone(members)
	delete(members, object)
	if member, ok := other[object]; ok {
		members[object] = member
	}
	return members
}

// either returns the differences that a change makes whether it goes first or
// last, since any of the others may be held back. A deletion is made to go
// last instead: content that only moves to another object then disrupts nothing.
func (f *family[T]) either(p *platform, c *rule.Change, first, last []difference, t *trigger) []difference {
	if c.New != nil {
		return append(last, first...)
	}
	if p.action(first).Compare(p.action(last)) > 0 {
		t.needs = f.written
	}
	return last
}
