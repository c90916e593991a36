package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/internal/order"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

const (
	// rolloutPatience bounds the wait for workloads before a disruptive step:
	// they may be unhealthy for the very reason that the step mends.
	rolloutPatience = 30 * time.Second
	// afterSetback is how long the rest may still take once the sync cannot succeed.
	afterSetback = 10 * time.Second
)

// outlook is what a run can do now, and what it could still hope for.
type outlook struct {
	// ready are the changes of the earliest step that has any ready.
	ready []*member
	// awaited are the members that are not healthy, and should be.
	awaited []*member
	// hopeful says that waiting may help.
	hopeful          bool
	firstWaitingStep int
	obstacles        []obstacle
}

// obstacle is the worst thing in the way of a node.
type obstacle struct {
	severity severity
	cause    *member
}

type severity int

const (
	unsurveyed severity = iota
	unobstructed
	awaitsHealth
	awaitsChange
	impassable
)

func (r *run) survey() outlook {
	o := outlook{obstacles: make([]obstacle, r.graph.Len())}
	var waiting []int
	for _, m := range r.where((*member).pending) {
		switch obstacle := r.obstacleTo(m.node, o.obstacles); {
		case m.stop == plan.Hold, m.deleting:
		case m.stop == plan.Wait:
			o.hopeful = true
			if o.firstWaitingStep == 0 || m.change.Step < o.firstWaitingStep {
				o.firstWaitingStep = m.change.Step
			}
		case obstacle.severity == unobstructed && time.Now().Before(m.retryAt):
			o.hopeful = true
		case obstacle.severity == unobstructed:
			o.ready = append(o.ready, m)
		case r.request.NoWait && m.GoesLast() && obstacle.severity == impassable:
		default:
			o.hopeful = o.hopeful || obstacle.severity != impassable
			waiting = append(waiting, m.node)
		}
	}
	if len(o.ready) > 0 {
		first := slices.MinFunc(o.ready, func(a, b *member) int { return a.change.Step - b.change.Step }).change.Step
		o.ready = slices.DeleteFunc(o.ready, func(m *member) bool { return m.change.Step != first })
		return o
	}
	needed := r.neededHealthy(waiting)
	setback := slices.ContainsFunc(r.members, func(m *member) bool {
		return m.failure != nil || m.stop == plan.Hold || r.inLastWait(m) && m.health.Final
	})
	patient := !setback || time.Since(r.progressed) < afterSetback
	o.awaited = r.where(func(m *member) bool { return !r.healthy(m) && (needed[m.node] || r.inLastWait(m)) })
	o.hopeful = o.hopeful || patient && slices.ContainsFunc(o.awaited, func(m *member) bool { return !m.health.Final })
	return o
}

// inLastWait reports whether the sync ends by waiting for the member. A held
// plan waits only for what it wrote, so that its id is out at once.
func (r *run) inLastWait(m *member) bool {
	switch {
	case r.request.NoWait:
		return false
	case m.changes():
		return m.deleting || m.change.Done
	default:
		return m.preview != nil && r.verdict == plan.Allowed
	}
}

func (r *run) healthy(m *member) bool {
	switch {
	case m.preview == nil && m.changes():
		return m.change.Done
	case m.rolling:
		return false
	case m.preview != nil && (m.preview.Left || m.Keys.SkipHealth):
		return true
	default:
		return m.health.Status.OK()
	}
}

// neededHealthy finds the members whose health the given nodes are waiting for.
func (r *run) neededHealthy(nodes []int) map[int]bool {
	needed, seen := map[int]bool{}, map[int]bool{}
	for ; len(nodes) > 0; nodes = nodes[1:] {
		for _, edge := range r.graph.Edges(nodes[0]) {
			passesOn := edge.On >= len(r.members) || !r.members[edge.On].changes()
			if passesOn && !seen[edge.On] {
				seen[edge.On] = true
				nodes = append(nodes, edge.On)
			}
			if edge.On < len(r.members) {
				m := r.members[edge.On]
				needed[edge.On] = needed[edge.On] || m.deleting || !m.pending() && m.failure == nil && r.needsHealth(m, edge.Need)
			}
		}
	}
	return needed
}

func (r *run) needsHealth(m *member, need order.Need) bool {
	switch need {
	case order.Healthy:
		// A custom resource cannot be written before its CRD is established, emergency or not.
		return len(r.request.Only) == 0 || m.Ref.GroupKind() == kinds.CRD
	case order.RolledOut:
		return len(r.request.Only) == 0 && kinds.PodSpecPath(m.Ref.GroupKind()) != nil && !m.health.Final &&
			time.Since(m.writtenAt) < min(rolloutPatience, r.request.Timeout/4)
	default:
		return false
	}
}

// obstacleTo surveys a node, remembering each result in known.
func (r *run) obstacleTo(node int, known []obstacle) obstacle {
	if known[node].severity != unsurveyed {
		return known[node]
	}
	worst := obstacle{severity: unobstructed}
	for _, edge := range r.graph.Edges(node) {
		if found := r.obstacleOn(edge, known); found.severity > worst.severity {
			worst = found
		}
	}
	if r.request.NoWait && worst.severity == awaitsHealth && node < len(r.members) && r.members[node].GoesLast() {
		worst.severity = impassable
	}
	known[node] = worst
	return worst
}

func (r *run) obstacleOn(edge order.Edge, known []obstacle) obstacle {
	if edge.On >= len(r.members) {
		return r.obstacleTo(edge.On, known)
	}
	m := r.members[edge.On]
	upstream := obstacle{severity: unobstructed}
	if !m.changes() || m.pending() {
		upstream = r.obstacleTo(m.node, known)
	}
	switch {
	case edge.Need == order.Tried && (!m.pending() || m.stop != "" || m.tries > 0 || upstream.severity > unobstructed):
		return obstacle{severity: unobstructed}
	case m.failure != nil || m.stop == plan.Hold:
		return obstacle{impassable, m}
	case upstream.severity == impassable:
		return upstream
	case m.pending():
		return obstacle{awaitsChange, m}
	case r.healthy(m) || !r.needsHealth(m, edge.Need):
		return upstream
	case m.health.Final:
		return obstacle{impassable, m}
	default:
		return obstacle{max(awaitsHealth, upstream.severity), m}
	}
}

func (r *run) whySkipped(m *member) string {
	var cause *member
	if r.outlook.obstacles != nil {
		cause = r.outlook.obstacles[m.node].cause
	}
	switch {
	case m.cutOff:
		return "the sync ended with no answer to its write, which may have gone through"
	case r.verdict == plan.Denied:
		return "the plan is denied"
	case m.stop == plan.Hold:
		return "held until the plan is approved"
	case m.stop == plan.Wait:
		return "still waiting, by " + r.whyWait(m)
	case cause == nil:
		return "the sync ended first"
	case cause.failure != nil:
		return fmt.Sprintf("it comes after %s, which failed", cause.Ref)
	case cause.pending():
		return fmt.Sprintf("it comes after %s, which is not done", cause.Ref)
	case r.request.NoWait && m.GoesLast():
		return fmt.Sprintf("left for the next run, since %s is not healthy yet", cause.Ref)
	default:
		return fmt.Sprintf("it waits for %s, which is not healthy", cause.Ref)
	}
}
