package drain

import (
	"fmt"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// outageOdds is one in how many likely trials an outage must come about in, to be listed.
const outageOdds = 4

// findings gathers what the trials found, each thing once.
type findings struct {
	// likelyTrials counts the trials in the likely style, and likelyStuck those of them that got stuck.
	likelyTrials, likelyStuck int

	blocks      []*block
	unexplained int
	outages     []plan.Outage
	unchecked   []string
	// loosened has, for each budget that blocked, terms that let every trial through.
	loosened map[*budgetInfo]budgetTerms
	// costs has, for a loosened budget, a workload that then goes down.
	costs map[*budgetInfo]plan.Ref

	// timesDown counts the likely trials in which each of the outages came about.
	timesDown  map[plan.Ref]int
	seenDoubts map[doubt]bool
}

// doubt is something about a pod or its workload that is not simulated.
type doubt struct {
	object plan.Ref
	what   string
}

func newFindings() *findings {
	return &findings{
		loosened: map[*budgetInfo]budgetTerms{}, costs: map[*budgetInfo]plan.Ref{},
		timesDown: map[plan.Ref]int{}, seenDoubts: map[doubt]bool{},
	}
}

func (f *findings) add(w *world) {
	f.addBlocks(w)
	// Nearly any two replicas can be put on one node, but the scheduler avoids it.
	if w.style == likely {
		f.addOutages(w)
		f.likelyTrials++
		if w.record.stuck() {
			f.likelyStuck++
		}
	}
	for _, moved := range w.record.moves {
		f.addDoubts(w, moved)
	}
}

// describe fills in all but the blockers. An outage that takes bad luck is only a note.
func (f *findings) describe(outcome *Outcome) {
	var unlikely []string
	for _, lost := range f.outages {
		if f.timesDown[lost.Object]*outageOdds >= f.likelyTrials {
			outcome.Outages = append(outcome.Outages, lost)
		} else {
			unlikely = append(unlikely, lost.Object.String())
		}
	}
	if len(unlikely) > 0 {
		outcome.Notes = append(outcome.Notes, fmt.Sprintf("With an unlucky placement, these lose every ready pod for a while: %s.", listOf(unlikely)))
	}
	if f.unexplained > 0 {
		outcome.Notes = append(outcome.Notes, fmt.Sprintf("There are %d more blockers than those listed.", f.unexplained))
	}
	outcome.Unchecked = append(outcome.Unchecked, f.unchecked...)
}

func (f *findings) addBlocks(w *world) {
	f.unexplained = max(f.unexplained, w.record.unexplained)
	for _, b := range w.record.blocks {
		same := func(other *block) bool { return other.budget == b.budget && (b.budget != nil || other.pod == b.pod) }
		if !slices.ContainsFunc(f.blocks, same) && len(f.blocks) < maxBlockers {
			f.blocks = append(f.blocks, b)
		}
	}
	for i := range w.budgets {
		if b := &w.budgets[i]; b.blocked {
			if terms, known := f.loosened[b.budgetInfo]; known {
				f.loosened[b.budgetInfo] = terms.loosest(b.terms)
			} else {
				f.loosened[b.budgetInfo] = b.terms
			}
		}
	}
}

func (f *findings) addOutages(w *world) {
	for _, lost := range w.record.outages {
		g := lost.group
		if _, known := f.costs[lost.forced]; lost.forced != nil && !known {
			f.costs[lost.forced] = g.ref
		}
		if lost.forced != nil {
			continue
		}
		if f.timesDown[g.ref]++; f.timesDown[g.ref] == 1 {
			f.outages = append(f.outages, plan.Outage{Object: g.ref, Message: w.describeOutage(lost, len(f.outages) < maxBlockers)})
		}
	}
}

func (w *world) describeOutage(lost outage, withCause bool) string {
	g := lost.group
	what, event := "pod", "is drained"
	if g.ref.GroupKind() == kinds.APIService {
		what = "backend"
	}
	switch lost.node.fate {
	case Lost:
		event = "is lost"
	case Tainted:
		event = "is tainted"
	case RebootedUndrained:
		event = "reboots"
	}
	message := fmt.Sprintf("%s has no ready %s when %s %s", g.ref, what, lost.node.name(), event)
	switch {
	case g.ready > 0 && len(g.pods) == 1:
		return message + ": it has only one"
	case g.ready > 0:
		return message + ": all that are ready go at once"
	case withCause:
		return message + ", and does not recover: " + w.rootCause(g.pods[0])
	}
	return message + ", and does not recover"
}

func (f *findings) addDoubts(w *world, moved move) {
	p := moved.pod
	subject := p.ref
	if p.workload != nil {
		subject = p.workload.ref
	}
	note := func(whats ...string) {
		for _, what := range whats {
			if d := (doubt{subject, what}); !f.seenDoubts[d] {
				f.seenDoubts[d] = true
				f.unchecked = append(f.unchecked, fmt.Sprintf("%s must leave %s, and %s", p.ref, moved.node.name(), what))
			}
		}
	}
	if p.role == replacedPod {
		note(p.next.unmodelled...)
	}
	if !moved.node.fate.drains() {
		return
	}
	note(w.admission[""]...)
	note(w.admission[p.ref.Namespace]...)
	if len(p.finalizers) > 0 {
		note(fmt.Sprintf("the drain waits until a controller removes its finalizer %s", listOf(p.finalizers)))
	}
	for _, b := range p.budgets {
		if b.guessed != nil && !slices.Contains(scalableKinds, b.guessed.ref.GroupKind()) {
			note(fmt.Sprintf("%s turns on the scale of %s, which is not known", b.ref, b.guessed.ref))
		}
	}
}
