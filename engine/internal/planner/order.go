package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/internal/order"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
)

// ordering is the objects of a plan, with each change given its step.
type ordering struct {
	objects []Object
	graph   *order.Graph
	// changes are sorted by step, and then by name.
	changes []plan.InputChange
	remarks remarks
}

// orderChanges builds the graph. Beside the objects' own references and
// annotations, it takes the edges that the gate declares and those that the forecast counts on.
func orderChanges(ctx context.Context, t target, objects []Object, byGate, byForecast []plan.Edge) (ordering, error) {
	external, remarks := findExternal(ctx, t, objects, byGate)
	objects = slices.Concat(objects, external)
	items := make([]order.Item, len(objects))
	for node, o := range objects {
		items[node] = o.Item
	}
	graph, err := order.Build(items, byGate, byForecast)
	if err != nil {
		return ordering{}, err
	}
	for node, o := range objects {
		if o.Change != nil {
			numbered := *o.Change
			numbered.Step = graph.Step(node)
			objects[node].Change = &numbered
		}
	}
	changes := sortedChanges(objects)
	for position, change := range changes {
		node, _ := graph.Node(change.Object)
		objects[node].Position = position
	}
	return ordering{objects: objects, graph: graph, changes: changes, remarks: remarks}, nil
}

func sortedChanges(objects []Object) []plan.InputChange {
	changes := []plan.InputChange{}
	for _, o := range objects {
		if o.Change != nil {
			changes = append(changes, o.Change.InputChange)
		}
	}
	slices.SortFunc(changes, func(a, b plan.InputChange) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), a.Object.Compare(b.Object))
	})
	return changes
}

// findExternal returns the objects outside the unit that its objects are declared to wait for.
func findExternal(ctx context.Context, t target, objects []Object, byGate []plan.Edge) ([]Object, remarks) {
	known := sets.New[plan.Ref]()
	var awaited []plan.Ref
	for _, o := range objects {
		known.Insert(o.Ref)
		if o.Role == Desired {
			awaited = append(awaited, o.Keys.DependsOn...)
		}
	}
	for _, edge := range byGate {
		if known.Has(edge.After) {
			awaited = append(awaited, edge.Before)
		}
	}
	var external []Object
	var wants []live.Want
	for _, ref := range awaited {
		if !known.Has(ref) {
			known.Insert(ref)
			notRead := health.Result{Status: health.Unknown, Reason: "NotRead", Message: "has not been read yet"}
			external = append(external, Object{Item: order.Item{Ref: ref}, Role: External, Health: notRead})
			wants = append(wants, live.Want{Ref: ref})
		}
	}
	var r remarks
	states := t.read(ctx, wants)
	for _, want := range wants {
		if states[want.Ref].Object == nil && t.Client != nil {
			r.warn(plan.Ref{}, fmt.Sprintf("%s is waited for, but is not in the source and was not found in the cluster; check its group, kind, namespace and name", want.Ref))
		}
	}
	return external, r
}
