package engine

import (
	"cmp"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// inOrder returns the members that change, by step and then by name.
func (d *draft) inOrder() []*member {
	members := d.where((*member).changes)
	slices.SortFunc(members, func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.change.Step, b.change.Step), a.Ref.Compare(b.Ref))
	})
	return members
}

// plan is the draft as users see it.
func (d *draft) plan() *plan.Plan {
	p := &plan.Plan{
		FormatVersion: plan.FormatVersion, ID: d.id, Revision: d.revision.ID, Verdict: d.verdict,
		Changes: []plan.Change{}, Forecast: d.forecast, Findings: d.findings,
		Unit: d.request.Unit, Base: d.baseID, Unchanged: len(d.desired.Objects), Notes: append([]string{}, d.notes...),
		Kinds: d.desired.Kinds(),
	}
	for _, m := range d.inOrder() {
		change := m.change.Change
		change.Stopped = m.stop != ""
		p.Changes = append(p.Changes, change)
		if m.preview != nil {
			p.Unchanged--
		}
	}
	if d.snapshot != nil {
		p.SnapshotTime = d.snapshot.Header.Time
	}
	return p
}

// input is the draft as gates see it, before a step or, for 0, at plan time.
func (d *draft) input(step int) *plan.Input {
	input := &plan.Input{
		Revision: d.revision.ID, Changes: []plan.InputChange{}, Forecast: d.forecast, Objects: d.objects,
		Health: make([]plan.ObjectHealth, len(d.objects)), Unit: plan.InputUnit{Unit: d.request.Unit, Size: d.size},
		Cluster: d.facts, Now: d.now().UTC(), Step: step, Origins: make([]string, len(d.objects)),
	}
	for _, m := range d.inOrder() {
		input.Changes = append(input.Changes, m.change.InputChange)
	}
	for i := range input.Health {
		input.Health[i] = d.healthOf(d.members[i])
		input.Origins[i] = d.desired.Objects[i].Origin
	}
	return input
}

func (d *draft) healthOf(m *member) plan.ObjectHealth {
	return scrubbedHealth(m.Ref, m.health, d.scrubber())
}
