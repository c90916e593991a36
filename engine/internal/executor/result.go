package executor

import (
	"fmt"

	"github.com/gitopsctl/gitopsctl/engine/internal/executor/state"
	"github.com/gitopsctl/gitopsctl/engine/internal/planner"
	"github.com/gitopsctl/gitopsctl/engine/internal/track"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// Result says how far a sync got. The fields are those of engine.Result, which describes them.
type Result struct {
	Plan      *plan.Plan
	Written   []plan.Change
	Failed    []NotMade
	Skipped   []NotMade
	Unhealthy []plan.ObjectHealth
}

// NotMade is a change that was not made, and why.
type NotMade struct {
	Change plan.Change
	Reason string
}

func (e *execution) result() *Result {
	result := &Result{Plan: e.plan(), Unhealthy: e.pools.stuck(e.awaited)}
	for _, change := range e.gate.input.Changes {
		node, _ := e.draft.Graph.Node(change.Object)
		switch status := e.state.Status(node); {
		case status.Phase == state.Failed:
			result.Failed = append(result.Failed, NotMade{change.Change, e.draft.Scrubber.Text(status.Err.Error())})
		case status.Phase.Written():
			result.Written = append(result.Written, change.Change)
		default:
			result.Skipped = append(result.Skipped, NotMade{change.Change, e.whySkipped(node)})
		}
	}
	for _, node := range e.awaited {
		// An object that is only waiting for a pool is reported through that pool.
		if status := e.state.Status(node); !status.PoolUpdating && !e.state.Healthy(node) {
			result.Unhealthy = append(result.Unhealthy, track.Report(e.draft.Objects[node].Ref, status.Health, e.draft.Scrubber))
		}
	}
	return result
}

// failures returns the errors of the changes that have failed, in the plan's order, or nil.
func (e *execution) failures() error {
	var errs []error
	for _, change := range e.gate.input.Changes {
		node, _ := e.draft.Graph.Node(change.Object)
		switch o, status := e.draft.Objects[node], e.state.Status(node); {
		case status.Phase != state.Failed:
		case o.Role == planner.Desired:
			errs = append(errs, o.Preview.Object.Errorf("%w", status.Err))
		default:
			errs = append(errs, fmt.Errorf("%s: %w", o.Ref, status.Err))
		}
	}
	return planner.ObjectErrors(errs)
}

func (e *execution) whySkipped(node int) string {
	switch status := e.state.Status(node); {
	case status.Phase == state.Interrupted:
		return "the sync ended with no answer to its write, which may have gone through"
	case e.gate.denied():
		return "the plan is denied"
	case status.Stop == plan.Hold:
		return "held until the plan is approved"
	case status.Stop == plan.Wait:
		return "still waiting, by " + e.gate.whyWaiting(node)
	}
	cause, blocked := e.state.Cause(node)
	if !blocked {
		return "the sync ended first"
	}
	switch ref, phase := e.draft.Objects[cause].Ref, e.state.Status(cause).Phase; {
	case phase == state.Failed:
		return fmt.Sprintf("it comes after %s, which failed", ref)
	case phase.Pending():
		return fmt.Sprintf("it comes after %s, which is not done", ref)
	case e.options.NoWait && e.draft.Objects[node].GoesLast():
		return fmt.Sprintf("left for the next run, since %s is not healthy yet", ref)
	default:
		return fmt.Sprintf("it waits for %s, which is not healthy", ref)
	}
}
