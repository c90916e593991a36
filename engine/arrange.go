package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/internal/facts"
	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/internal/order"
	"github.com/gitopsctl/gitopsctl/engine/internal/track"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// arrange puts the changes into steps, and forecasts them.
func (d *draft) arrange(ctx context.Context) error {
	d.assess(ctx)
	d.resumeRollout(ctx)
	impact, err := d.impact(ctx)
	if err != nil {
		return err
	}
	for _, disruption := range impact.Disruptions() {
		if m := d.byRef[disruption.Object]; m != nil && m.changes() && disruption.Action.Disrupts() {
			m.Disruptive = true
		}
	}
	d.readFacts(ctx)

	var declared []plan.Edge
	if gate := d.options.Gate; gate != nil {
		d.forecast = noForecast()
		if declared, err = gate.Order(ctx, d.input(0)); err != nil {
			return err
		}
	}
	d.addOutsiders(ctx, declared)
	items := make([]order.Item, len(d.members))
	for i, m := range d.members {
		items[i] = m.Item
	}
	if d.graph, err = order.Build(items, declared, impact.Order()); err != nil {
		return err
	}
	for _, m := range d.where((*member).changes) {
		m.change.Step = d.graph.Step(m.node)
	}
	return d.simulate(ctx, impact)
}

// assess judges the desired objects as they stand.
func (d *draft) assess(ctx context.Context) {
	members := d.members[:len(d.desired.Objects)]
	objects := make([]*cluster.Object, len(members))
	for i, m := range members {
		objects[i] = m.live
	}
	reader := d.state
	if d.user != nil {
		reader = d.user
	}
	for i, result := range track.Assess(ctx, reader, d.health, d.stateTime(), objects) {
		switch m := members[i]; {
		case m.preview.Finished:
			m.health = d.outcome(ctx, m)
		case m.preview.State.Err != nil && m.Action != plan.Create:
			m.health = track.Unreadable(m.preview.State.Err)
		default:
			m.health = result
		}
	}
}

// addOutsiders adds the objects beyond the unit that its objects are declared to wait for.
func (d *draft) addOutsiders(ctx context.Context, declared []plan.Edge) {
	var awaited []plan.Ref
	for _, o := range d.desired.Objects {
		awaited = append(awaited, o.Keys.DependsOn...)
	}
	for _, edge := range declared {
		if d.byRef[edge.After] != nil {
			awaited = append(awaited, edge.Before)
		}
	}
	var wants []live.Want
	for _, ref := range awaited {
		if d.byRef[ref] == nil {
			d.add(&member{Item: order.Item{Ref: ref}})
			wants = append(wants, live.Want{Ref: ref})
		}
	}
	states := d.read(ctx, wants)
	for _, want := range wants {
		if state := states[want.Ref]; state.Object == nil && d.client != nil {
			d.warn(plan.Ref{}, fmt.Sprintf("%s is waited for, but is not in the source and was not found in the cluster; check its group, kind, namespace and name", want.Ref))
		}
	}
}

func (d *draft) impact(ctx context.Context) (*forecast.Impact, error) {
	return forecast.Assess(ctx, d.state, d.options.Disruptors, changesOf(d.where((*member).changes)), d.stateTime())
}

// simulate forecasts the disruption on the cluster as the steps before it will leave it.
func (d *draft) simulate(ctx context.Context, impact *forecast.Impact) (err error) {
	later := d.graph.Dependents(nodesOf(d.where(func(m *member) bool { return m.Disruptive && m.pending() })), true)
	earlier := d.where(func(m *member) bool { return m.pending() && !later[m.node] && !m.GoesLast() })
	d.forecast = impact.Forecast(ctx, changesOf(earlier), d.request.AssumeRevoked)
	if d.request.User != "" && d.user != nil {
		d.forecast = d.visibleToUser(ctx, d.forecast)
	}
	return ctx.Err()
}

func changesOf(members []*member) []forecast.Change {
	changes := make([]forecast.Change, len(members))
	for i, m := range members {
		changes[i] = *m.change
	}
	return changes
}

// readFacts lists the nodes only if they can matter: a small unit should pay nothing for a big cluster.
func (d *draft) readFacts(ctx context.Context) {
	picky, canTell := d.options.Gate.(interface{ ReadsNodes() bool })
	withNodes := d.options.Gate != nil && (!canTell || picky.ReadsNodes() || slices.ContainsFunc(d.members, func(m *member) bool { return m.Disruptive }))
	d.facts = facts.Read(ctx, d.state, withNodes)
	d.facts.Name, d.facts.Versions.Kubernetes = d.options.ClusterName, d.target.KubernetesVersion
	if d.snapshot != nil {
		d.facts.Name = cmp.Or(d.snapshot.Header.ClusterName, d.facts.Name)
	}
}

// noForecast is what Order is given, since the forecast depends on the order.
func noForecast() plan.Forecast {
	return plan.Forecast{
		Verdict: plan.ForecastUnknown, Nodes: []plan.NodeForecast{}, Blockers: []plan.Blocker{}, Outages: []plan.Outage{},
		Stranded: []plan.StrandedPod{}, Unchecked: []string{}, Disruptions: []plan.Disruption{}, Notes: []string{},
	}
}
