// Package state is the state machine of a sync. It holds the phase and the health
// of each object, and says what to do next. It does no I/O and reads no clock: the
// executor tells it what has happened, and passes the time in.
//
//	phase.go     the phases that an object can be in
//	events.go    what moves an object from one phase to another
//	blockers.go  what each change is waiting for
//	next.go      which changes to write now, or whether to wait or finish
//
// An event updates only the objects that it affects, so its cost does not grow with the unit.
package state

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/engine/internal/order"
	"github.com/gitopsctl/gitopsctl/engine/internal/planner"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
)

// Settings say how long a sync waits, and for what.
type Settings struct {
	// Timeout bounds all of the sync's waiting.
	Timeout time.Duration
	// NoWait skips the last wait for health.
	NoWait bool
	// SkipHealthOfDependencies lets a change go ahead once its dependencies are written, healthy or not.
	SkipHealthOfDependencies bool
}

// Status is where one object stands.
type Status struct {
	Phase Phase
	// Stop is Hold or Wait while the gate keeps the change back, and "" otherwise.
	Stop plan.Level
	// Err is the error of the last write, in the phases Retrying and Failed.
	Err error
	// Health is the object's own health or, while PoolUpdating, that of the pool.
	Health health.Result
	// PoolUpdating says that the object has set a MachineConfigPool rolling, which has not finished.
	PoolUpdating bool
}

// object is a Status, and what else is remembered of one object.
type object struct {
	Status
	// ownHealth is the object's own health, even while it is PoolUpdating.
	ownHealth health.Result
	tries     int
	writtenAt time.Time
	// dueAt is when to send a Retrying change again, or to look again at a Terminating object.
	dueAt time.Time
	// recentlyWritten is set for a while after a workload is written. Meanwhile a disruptive step waits for its pods.
	recentlyWritten bool
}

// Machine is the state of one sync of one draft. It is not safe for concurrent use.
type Machine struct {
	// planned and graph are the draft's. An object's index is its node in the graph.
	planned  []planner.Object
	graph    *order.Graph
	settings Settings

	objects  []object
	blockers blockers
	verdict  plan.Verdict
	deadline time.Time
	// lastProgress is when a change was last made, or an object last turned healthy.
	lastProgress time.Time
	// graceQueue has the objects that are recentlyWritten, oldest first.
	graceQueue []int
	// changed are the objects whose Status may have changed since TakeChanged was last called.
	changed sets.Set[int]

	// These sets spare Next a look at every object. classify keeps them true.
	unblocked     sets.Set[int] // unwritten and not stopped, with nothing in the way
	blocked       sets.Set[int] // unwritten and not stopped, behind something that may yet clear
	unstopped     sets.Set[int] // pending and not stopped
	stoppedByHold sets.Set[int]
	stoppedByWait sets.Set[int]
	retrying      sets.Set[int]
	terminating   sets.Set[int]
	failed        sets.Set[int]
	unhealthy     sets.Set[int] // unchanged or written, and not healthy
	poolUpdating  sets.Set[int]
}

// New returns the state of a sync that has written nothing.
func New(planned []planner.Object, graph *order.Graph, settings Settings) *Machine {
	m := &Machine{planned: planned, graph: graph, settings: settings, objects: make([]object, len(planned)), blockers: newBlockers(graph)}
	for _, set := range []*sets.Set[int]{&m.changed, &m.unblocked, &m.blocked, &m.unstopped, &m.stoppedByHold, &m.stoppedByWait, &m.retrying, &m.terminating, &m.failed, &m.unhealthy, &m.poolUpdating} {
		*set = sets.New[int]()
	}
	nodes := make([]int, len(planned))
	for node, o := range planned {
		nodes[node] = node
		m.objects[node] = object{Status: Status{Health: o.Health}, ownHealth: o.Health}
		if o.Action != "" {
			m.objects[node].Phase = Untried
		}
	}
	m.propagate(nodes)
	return m
}

// update must follow every change to an object.
func (m *Machine) update(nodes ...int) {
	m.changed.Insert(nodes...)
	m.propagate(nodes)
}

// classify puts an object into the sets that it belongs in, and takes it out of the others.
func (m *Machine) classify(node int) {
	keep := func(set sets.Set[int], belongs bool) {
		if belongs {
			set.Insert(node)
		} else {
			set.Delete(node)
		}
	}
	o, blocker := &m.objects[node], m.worstBlocker(node)
	writable := o.Phase.Unwritten() && o.Stop == ""
	keep(m.unblocked, writable && blocker == none)
	keep(m.blocked, writable && blocker != none && blocker != permanent)
	keep(m.unstopped, o.Phase.Pending() && o.Stop == "")
	keep(m.stoppedByHold, o.Stop == plan.Hold)
	keep(m.stoppedByWait, o.Stop == plan.Wait)
	keep(m.retrying, o.Phase == Retrying)
	keep(m.terminating, o.Phase == Terminating)
	keep(m.failed, o.Phase == Failed)
	keep(m.unhealthy, (o.Phase == Unchanged || o.Phase.Written()) && !m.Healthy(node))
	keep(m.poolUpdating, o.PoolUpdating)
}

// Status returns where an object stands.
func (m *Machine) Status(node int) Status { return m.objects[node].Status }

// Pending reports whether an object has a change that is neither Done nor Failed.
func (m *Machine) Pending(node int) bool { return m.objects[node].Phase.Pending() }

// Healthy reports whether an object counts as healthy, for the changes that wait for it.
func (m *Machine) Healthy(node int) bool {
	switch planned, o := &m.planned[node], &m.objects[node]; {
	case planned.Role == planner.Removed:
		return o.Phase == Done
	case o.PoolUpdating:
		return false
	case planned.Role == planner.Desired && (planned.Preview.Excluded || planned.Keys.SkipHealth):
		return true
	default:
		return o.Health.Status.OK()
	}
}

// MayWrite reports whether any change is left that the gate lets through.
func (m *Machine) MayWrite() bool { return len(m.unstopped) > 0 }

// AnyFailed reports whether any change has failed for good.
func (m *Machine) AnyFailed() bool { return len(m.failed) > 0 }

// WaitingForGate returns the changes that a wait has stopped.
func (m *Machine) WaitingForGate() []int { return sets.List(m.stoppedByWait) }

// DueDeletions returns the Terminating objects that it is time to look at again.
func (m *Machine) DueDeletions(now time.Time) []int {
	var due []int
	for _, node := range sets.List(m.terminating) {
		if !now.Before(m.objects[node].dueAt) {
			due = append(due, node)
		}
	}
	return due
}

// TakeChanged returns the objects whose Status may have changed since the last call.
func (m *Machine) TakeChanged() sets.Set[int] {
	changed := m.changed
	m.changed = sets.New[int]()
	return changed
}
