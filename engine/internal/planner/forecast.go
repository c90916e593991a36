package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// assessImpact finds out which changes act on nodes. It simulates no drain.
func assessImpact(ctx context.Context, env Environment, changes []forecast.Change) (*forecast.Impact, error) {
	return forecast.Assess(ctx, env.Reader(), env.Disruptors, changes, env.StateTime())
}

func changesOf(objects []Object) []forecast.Change {
	var changes []forecast.Change
	for _, o := range objects {
		if o.Change != nil {
			changes = append(changes, *o.Change)
		}
	}
	return changes
}

// markDisruptive returns a copy of objects, in which the changes that take pods off nodes are marked.
func markDisruptive(objects []Object, impact *forecast.Impact) []Object {
	disruptive := sets.New[plan.Ref]()
	for _, disruption := range impact.Disruptions() {
		if disruption.Action.Disrupts() {
			disruptive.Insert(disruption.Object)
		}
	}
	objects = slices.Clone(objects)
	for i, o := range objects {
		objects[i].Disruptive = o.Change != nil && disruptive.Has(o.Ref)
	}
	return objects
}

// deletedHookWarnings names the hooks that disrupt nodes and have a delete policy. The forecast covers their
// creation only, and their deletion is no change of the plan.
func deletedHookWarnings(objects []Object) (found remarks) {
	for _, o := range objects {
		hook := o.Keys.Hook
		isDeletedLater := hook.Reruns && (hook.DeleteOnSuccess || hook.DeleteOnFailure) && !o.Keys.Keep
		if o.Role == Desired && o.Disruptive && isDeletedLater {
			found.warn(o.Ref, "this hook disrupts nodes, and may disrupt them again when its delete policy removes it. "+
				"That deletion is not in the forecast, and needs no further approval; remove the policy to keep the object")
		}
	}
	return found
}

// Forecast makes the forecast again during a sync, on the cluster as it is now.
// current is the gate input's Changes, which say what has been done so far.
func (d *Draft) Forecast(ctx context.Context, current []plan.InputChange, pending func(node int) bool) (JointForecast, error) {
	var changes []forecast.Change
	for _, o := range d.Objects {
		if o.Change != nil {
			changes = append(changes, forecast.Change{InputChange: current[o.Position], Old: o.Change.Old, New: o.Change.New})
		}
	}
	reader := &carefulReader{Reader: d.target.Reader()}
	impact, err := forecast.Assess(ctx, reader, d.target.Disruptors, changes, d.target.StateTime())
	if err != nil {
		return JointForecast{}, err
	}
	result, err := d.forecastWithPartners(ctx, reader, changes, impact, pending)
	// A forecast with a read missing would not name the pools to follow, nor show that a drain has turned blocked.
	if failure := reader.failure.Load(); failure != nil && ctx.Err() == nil {
		return JointForecast{}, fmt.Errorf("the forecast could not be made again, so the changes that disrupt nodes were not sent: %w", *failure)
	}
	return result, cmp.Or(err, ctx.Err())
}

// simulate plays the drains on the cluster as the steps before them will leave it.
func (d *Draft) simulate(ctx context.Context, impact *forecast.Impact, pending func(node int) bool) plan.Forecast {
	later := d.Graph.Successors(d.disruptive(pending))
	var earlier []forecast.Change
	for node, o := range d.Objects {
		if pending(node) && !later.Has(node) && !o.GoesLast() {
			earlier = append(earlier, *o.Change)
		}
	}
	result := impact.Forecast(ctx, earlier, d.Request.AssumeRevoked)
	d.tenant.learn(ctx, result)
	return result
}
