package executor

import (
	"math"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/engine/internal/executor/state"
	"github.com/gitopsctl/gitopsctl/engine/internal/planner"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// announcer tells the Observer what the sync has begun to wait for, and what it no longer waits for.
type announcer struct {
	draft    *planner.Draft
	state    *state.Machine
	observer Observer
	// announced has the last message of each object that has had Awaiting, and not Settled.
	announced map[int]string
	// changed are the objects whose status may have changed since the last call of announce.
	changed sets.Set[int]
}

func newAnnouncer(draft *planner.Draft, machine *state.Machine, observer Observer) *announcer {
	return &announcer{draft: draft, state: machine, observer: observer, announced: map[int]string{}, changed: sets.New[int]()}
}

func (a *announcer) noteChanged(node int) { a.changed.Insert(node) }

// announce reports what is new. whyWaiting explains a change that the gate has told to wait.
func (a *announcer) announce(awaitedNodes []int, whyWaiting func(node int) string) {
	awaited, gated := sets.New(awaitedNodes...), a.state.WaitingForGate()
	// Of the changes that the gate has told to wait, only those of the earliest step are announced.
	firstGatedStep := math.MaxInt
	for _, node := range gated {
		if a.state.Status(node).Phase.Unwritten() {
			firstGatedStep = min(firstGatedStep, a.draft.Graph.Step(node))
		}
	}
	nodes := sets.List(a.changed.Insert(awaitedNodes...).Insert(gated...))
	a.changed = sets.New[int]()

	for _, node := range nodes {
		status, ref := a.state.Status(node), a.draft.Objects[node].Ref
		last, wasAnnounced := a.announced[node]
		message, waiting := "", true
		switch {
		case status.Stop == plan.Wait && a.draft.Graph.Step(node) == firstGatedStep:
			message = whyWaiting(node)
		case status.Phase == state.Retrying:
			message = a.draft.Scrubber.Text(status.Err.Error())
		case status.Phase.Unwritten(), status.Phase == state.Failed, status.Health.Final, a.state.Healthy(node):
			waiting = false
		default:
			// An object that has been announced stays so while other steps go ahead.
			message, waiting = a.draft.Scrubber.Text(status.Health.Message), awaited.Has(node) || wasAnnounced
		}
		switch {
		case waiting && (!wasAnnounced || message != last):
			a.announced[node] = message
			a.observer.Awaiting(ref, message)
		case !waiting && wasAnnounced:
			delete(a.announced, node)
			a.observer.Settled(ref, a.howItEnded(node))
		}
	}
}

func (a *announcer) howItEnded(node int) string {
	switch status := a.state.Status(node); {
	case status.Phase == state.Failed:
		return "failed"
	case status.Phase.Pending():
		return "no longer waiting"
	case a.draft.Objects[node].Action == plan.Delete:
		return "gone"
	case a.draft.Objects[node].Action == plan.Release:
		return "released"
	case status.Health.Status.OK():
		return string(status.Health.Status)
	default:
		return string(status.Health.Status) + ": " + a.draft.Scrubber.Text(status.Health.Message)
	}
}

// failed reports a change that has entered the phase Failed.
func (a *announcer) failed(node int) {
	o := a.draft.Objects[node]
	a.observer.Failed(o.Ref, o.Action, a.draft.Scrubber.Text(a.state.Status(node).Err.Error()))
}
