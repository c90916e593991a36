package drain

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/english"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// describe fills in what is taken from the likeliest trial alone.
func (w *world) describe(outcome *Outcome) {
	outcome.Stranded = append(outcome.Stranded, w.record.stranded...)
	outcome.Moved = map[string][]plan.Ref{}
	var moved []move
	for _, m := range w.record.moves {
		// Which replacements a later turn meets again is the scheduler's choice, and they have other names.
		if m.pod.nodeName == m.node.name() {
			moved = append(moved, m)
			outcome.Moved[m.pod.nodeName] = append(outcome.Moved[m.pod.nodeName], m.pod.ref)
		}
	}
	for _, pods := range outcome.Moved {
		slices.SortFunc(pods, plan.Ref.Compare)
	}
	outcome.Notes = append(outcome.Notes, slices.Concat(w.lossNotes(moved), w.departureNotes(), w.leftoverNotes(), w.notes)...)
}

func (w *world) lossNotes(moved []move) []string {
	var notes []string
	list := func(format string, concerns func(*podInfo) bool) {
		var names []string
		for _, m := range moved {
			if concerns(m.pod) {
				names = append(names, shortName(m.pod.ref))
			}
		}
		if len(names) > 0 {
			notes = append(notes, fmt.Sprintf(format, listOf(names)))
		}
	}
	list("Bare pods are deleted, and nothing recreates them: %s.", func(p *podInfo) bool { return p.role == barePod })
	list("The emptyDir data of these pods is lost: %s.", func(p *podInfo) bool { return p.shape.emptyDir })
	list("These pods of Jobs are interrupted: %s.", func(p *podInfo) bool { return p.workload != nil && p.workload.ref.GroupKind() == kinds.Job })
	if w.pulls.credential != nil {
		list("These pods have pull secrets of their own, which are taken to keep working: %s.", func(p *podInfo) bool { return p.shape.ownCredential })
	}
	if len(w.record.preemptions) > 0 {
		notes = append(notes, fmt.Sprintf("These pods are preempted to make room, whatever their budgets: %s.", listOf(w.record.preemptions)))
	}
	for _, p := range w.pods {
		if n := w.byName[p.nodeName]; n != nil && n.hadTurn && p.labels["app.kubernetes.io/name"] == "gitopsctl" {
			notes = append(notes, fmt.Sprintf("The gitopsctl controller itself (%s) runs on %s, so expect it to be interrupted.", p.ref, n.name()))
		}
	}
	return notes
}

// departureNotes say when the pods of lost and tainted nodes move.
func (w *world) departureNotes() []string {
	byNode := map[string]map[int64][]string{}
	for _, d := range w.record.departures {
		if byNode[d.node.name()] == nil {
			byNode[d.node.name()] = map[int64][]string{}
		}
		byNode[d.node.name()][d.seconds] = append(byNode[d.node.name()][d.seconds], shortName(d.pod.ref))
	}
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(byNode)) {
		event := "it is tainted"
		if w.byName[name].fate == Lost {
			event = "it is marked unreachable"
		}
		for _, seconds := range slices.Sorted(maps.Keys(byNode[name])) {
			notes = append(notes, fmt.Sprintf("Evicted from %s %d s after %s: %s.", name, seconds, event, listOf(byNode[name][seconds])))
		}
	}
	return notes
}

// leftoverNotes name the workloads whose replacements have still not started at the end.
func (w *world) leftoverNotes() []string {
	if w.record.stuck() {
		return nil // the end is never reached
	}
	const shown = 10
	var notes []string
	for _, g := range w.groups {
		at := slices.IndexFunc(g.pods, func(p *pod) bool { return p.left != nil && !p.ready && p.podInfo.ready })
		if at >= 0 && !g.outage && g.ref.GroupKind() != kinds.APIService && len(notes) < shown {
			notes = append(notes, fmt.Sprintf("%s ends with %d of %s ready: %s.", g.ref, g.ready, english.Count(len(g.pods), "pod"), w.rootCause(g.pods[at])))
		}
	}
	return notes
}
