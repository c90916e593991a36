package status

import (
	"cmp"
	"fmt"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/report"
	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// Version is one commit under one generation of the spec.
type Version struct {
	Generation int64
	Commit     string
}

// State is what a run has found.
type State struct {
	Version
	Reason  api.Reason
	Message string
	// Plan is nil unless some of it is stopped or failed.
	Plan      *plan.Plan
	Unhealthy []plan.ObjectHealth
}

// StoppedBy shows the plan of a sync that has not ended, so that it can be approved meanwhile.
func (s State) StoppedBy(p *plan.Plan) State {
	if s.Plan = p; p.Verdict == plan.Waiting {
		s.Reason, s.Message = api.Waiting, stopMessage(p)
	} else {
		s.Message += ". Also, " + stopMessage(p)
	}
	return s
}

// Ended is the state that a sync leaves. Its result is nil if it failed before there was a plan.
func Ended(version Version, result *engine.Result, err error) State {
	if result == nil {
		return State{Version: version, Reason: api.Failed, Message: err.Error()}
	}
	state := State{Version: version, Plan: result.Plan, Unhealthy: result.Unhealthy}
	switch verdict := result.Plan.Verdict; {
	case len(result.Failed) > 0:
		first := result.Failed[0]
		state.Reason = api.Failed
		state.Message = fmt.Sprintf("cannot %s %s: %s%s", first.Change.Action, first.Change.Object, first.Reason, AndMore(len(result.Failed)))
	case err != nil:
		state.Reason, state.Message = api.Failed, err.Error()
	case verdict == plan.Denied:
		state.Reason, state.Message = api.Denied, report.Headline(result.Plan)
	case verdict == plan.Held:
		state.Reason, state.Message = api.Held, stopMessage(result.Plan)
	case verdict == plan.Waiting:
		state.Reason, state.Message = api.Waiting, stopMessage(result.Plan)
	case len(result.Unhealthy) > 0:
		first := result.Unhealthy[0]
		state.Reason, state.Plan = api.Unhealthy, nil
		state.Message = fmt.Sprintf("%s is %s: %s%s", first.Object, first.Status, cmp.Or(first.Message, first.Reason), AndMore(len(result.Unhealthy)))
	case len(result.Skipped) > 0:
		first := result.Skipped[0]
		state.Reason = api.Failed
		state.Message = fmt.Sprintf("%s was not applied: %s%s", first.Change.Object, first.Reason, AndMore(len(result.Skipped)))
	default:
		return Synced(version)
	}
	return state
}

// Synced is the state of a unit that is applied and healthy.
func Synced(version Version) State {
	return State{Version: version, Reason: api.Synced, Message: "the cluster matches " + api.ShortRevision(version.Commit)}
}

func stopMessage(p *plan.Plan) string {
	return fmt.Sprintf("plan %s is %s. %s", p.ID, p.Verdict, report.Headline(p))
}

// AndMore is what follows the first of so many things in a message.
func AndMore(total int) string {
	if total < 2 {
		return ""
	}
	return fmt.Sprintf(" (and %d more)", total-1)
}
