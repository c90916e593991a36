package runner

import (
	"cmp"
	"fmt"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/events"
	"github.com/gitopsctl/gitopsctl/cmd/internal/report"
	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/english"
)

// stateAfter returns the state that a sync leaves. Its result is nil if it failed before there was a plan.
func stateAfter(version events.Version, result *engine.Result, err error) events.State {
	if result == nil {
		return events.State{Version: version, Reason: api.Failed, Message: err.Error()}
	}
	state := events.State{Version: version, Plan: result.Plan, Unhealthy: result.Unhealthy}
	switch verdict := result.Plan.Verdict; {
	case len(result.Failed) > 0:
		first := result.Failed[0]
		state.Reason = api.Failed
		state.Message = fmt.Sprintf("cannot %s %s: %s%s", first.Change.Action, first.Change.Object, first.Reason, english.AndMore(len(result.Failed)))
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
		state.Message = fmt.Sprintf("%s is %s: %s%s", first.Object, first.Status, cmp.Or(first.Message, first.Reason), english.AndMore(len(result.Unhealthy)))
	case len(result.Skipped) > 0:
		first := result.Skipped[0]
		state.Reason = api.Failed
		state.Message = fmt.Sprintf("%s was not applied: %s%s", first.Change.Object, first.Reason, english.AndMore(len(result.Skipped)))
	default:
		return syncedState(version)
	}
	return state
}

// syncedState is the state of a unit that is applied and healthy.
func syncedState(version events.Version) events.State {
	return events.State{Version: version, Reason: api.Synced, Message: "the cluster matches " + api.ShortRevision(version.Commit)}
}

// withStoppedPlan adds the plan to the state of a sync that is still running, so that it can be approved meanwhile.
func withStoppedPlan(state events.State, p *plan.Plan) events.State {
	if state.Plan = p; p.Verdict == plan.Waiting {
		state.Reason, state.Message = api.Waiting, stopMessage(p)
	} else {
		state.Message += ". Also, " + stopMessage(p)
	}
	return state
}

func stopMessage(p *plan.Plan) string {
	return fmt.Sprintf("plan %s is %s. %s", p.ID, p.Verdict, report.Headline(p))
}

// warningsOf words the findings of a plan that stop nothing.
func warningsOf(p *plan.Plan) []string {
	var warnings []string
	for _, finding := range p.Findings {
		if finding.Level != plan.Warn {
			continue
		}
		subject := finding.Origin
		if finding.Object != (plan.Ref{}) {
			subject = finding.Object.String()
		}
		if subject != "" {
			subject += ": "
		}
		warnings = append(warnings, fmt.Sprintf("%s%s (%s)", subject, finding.Message, finding.Policy))
	}
	return warnings
}
