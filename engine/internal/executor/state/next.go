package state

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/engine/internal/order"
	"github.com/gitopsctl/gitopsctl/engine/internal/planner"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

const (
	// workloadGrace bounds the wait for workloads before a disruptive step.
	// They may be unhealthy for the very reason that the step repairs.
	workloadGrace = 30 * time.Second
	// failureGrace is how long after its last progress a sync that cannot succeed still waits for health.
	failureGrace = 10 * time.Second
)

// Action is what the executor is to do next.
type Action int

const (
	// Write means: ask the gate again, and write the changes of Next.Batch that it lets through.
	Write Action = iota
	// Wait means that nothing can be written now, and that waiting may help.
	Wait
	// Finish means that the sync is over: all is done, or waiting cannot help, or the time is up.
	Finish
)

func (a Action) String() string { return [...]string{"Write", "Wait", "Finish"}[a] }

// Next is what to do now.
type Next struct {
	Action Action
	// Batch is set for Write. It has the changes of the earliest step that has any ready.
	Batch []int
	// Awaited is set for Wait and Finish. It has the objects that the sync needs to be healthy, and that are not.
	Awaited []int
}

// Next says what to do now. A change is ready when the gate has not stopped it,
// nothing that it depends on is in its way, and any delay before a retry has passed.
// The deadline ends only the waiting: changes that are ready are always written.
func (m *Machine) Next(now time.Time) Next {
	m.endWorkloadGrace(now)
	if batch := m.readyBatch(now); len(batch) > 0 {
		return Next{Action: Write, Batch: batch}
	}
	next := Next{Action: Finish, Awaited: m.awaited()}
	if !now.After(m.deadline) && m.worthWaiting(next.Awaited, now) {
		next.Action = Wait
	}
	return next
}

func (m *Machine) endWorkloadGrace(now time.Time) {
	grace := min(workloadGrace, m.settings.Timeout/4)
	for ; len(m.graceQueue) > 0; m.graceQueue = m.graceQueue[1:] {
		o := &m.objects[m.graceQueue[0]]
		if now.Sub(o.writtenAt) < grace {
			return
		}
		o.recentlyWritten = false
		m.propagate(m.graceQueue[:1])
	}
}

func (m *Machine) readyBatch(now time.Time) []int {
	var batch []int
	for node := range m.unblocked {
		switch step := m.graph.Step(node); {
		case now.Before(m.objects[node].dueAt):
		case len(batch) == 0 || step < m.graph.Step(batch[0]):
			batch = append(batch[:0], node)
		case step == m.graph.Step(batch[0]):
			batch = append(batch, node)
		}
	}
	slices.Sort(batch)
	return batch
}

// worthWaiting is asked when no change is ready.
func (m *Machine) worthWaiting(awaited []int, now time.Time) bool {
	// With none ready, an unblocked change is one whose retry is not due yet.
	if len(m.unblocked) > 0 || len(m.blocked) > 0 {
		return true
	}
	for node := range m.stoppedByWait {
		if m.objects[node].Phase.Unwritten() {
			return true
		}
	}
	if m.cannotSucceed(awaited) && now.Sub(m.lastProgress) >= failureGrace {
		return false
	}
	return slices.ContainsFunc(awaited, func(node int) bool { return !m.objects[node].Health.Final })
}

// cannotSucceed reports whether a change has failed or is held, or an object cannot recover.
func (m *Machine) cannotSucceed(awaited []int) bool {
	cannotRecover := func(node int) bool { return m.inLastWait(node) && m.objects[node].Health.Final }
	// A deleted object counts as healthy, so it is not awaited even if the pool that it set rolling has failed.
	return len(m.failed) > 0 || len(m.stoppedByHold) > 0 ||
		slices.ContainsFunc(awaited, cannotRecover) || slices.ContainsFunc(m.poolUpdating.UnsortedList(), cannotRecover)
}

// inLastWait reports whether the sync ends by waiting for an object to be healthy. A
// held plan waits only for what it wrote, so that its approval id is printed at once.
func (m *Machine) inLastWait(node int) bool {
	switch phase := m.objects[node].Phase; {
	case m.settings.NoWait:
		return false
	case phase == Unchanged:
		return m.planned[node].Role == planner.Desired && m.verdict == plan.Allowed
	default:
		return phase.Written()
	}
}

// awaited returns the unhealthy objects that a change is waiting for, or that the sync ends by waiting for.
func (m *Machine) awaited() []int {
	leadsToChange := map[int]bool{}
	return slices.DeleteFunc(sets.List(m.unhealthy), func(node int) bool {
		return !m.inLastWait(node) && !slices.ContainsFunc(m.graph.Waiters(node), func(w order.Waiter) bool {
			return (m.objects[node].Phase == Terminating || m.needsHealth(node, w.Need)) && m.leadsToBlockedChange(w.Node, leadsToChange)
		})
	})
}

// leadsToBlockedChange reports whether node is a change that waits for its dependencies, or is a
// barrier or an unchanged object for which such a change waits. It remembers its answers in known.
func (m *Machine) leadsToBlockedChange(node int, known map[int]bool) bool {
	if !m.isBarrier(node) && m.objects[node].Phase != Unchanged {
		o, blocker := &m.objects[node], m.worstBlocker(node)
		leftForNextSync := m.settings.NoWait && m.planned[node].GoesLast() && blocker == permanent
		return o.Phase.Unwritten() && o.Stop == "" && blocker != none && !leftForNextSync
	}
	leads, asked := known[node]
	if !asked {
		leads = slices.ContainsFunc(m.graph.Waiters(node), func(w order.Waiter) bool { return m.leadsToBlockedChange(w.Node, known) })
		known[node] = leads
	}
	return leads
}
