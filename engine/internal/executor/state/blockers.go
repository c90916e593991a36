package state

import (
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/internal/order"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// blocker says what an edge of the graph is waiting for. A higher value is worse.
type blocker int

const (
	none blocker = iota
	// unhealthyDependency is an object that has not become healthy yet.
	unhealthyDependency
	// unfinishedChange is a change that has not been made yet.
	unfinishedChange
	// permanent will not clear in this sync: a failed write, a hold, or an object that cannot recover.
	permanent
)

// blockers remembers the blocker of every edge, so that only the edges of a changed object need a new look.
type blockers struct {
	// ofEdge[node][i] is the blocker of the edge graph.Waiters(node)[i].
	ofEdge [][]blocker
	// counts[node][b] counts the edges on which node waits, and whose blocker is b.
	counts [][permanent + 1]int
}

func newBlockers(graph *order.Graph) blockers {
	b := blockers{ofEdge: make([][]blocker, graph.Len()), counts: make([][permanent + 1]int, graph.Len())}
	for node := range graph.Len() {
		b.ofEdge[node] = make([]blocker, len(graph.Waiters(node)))
		b.counts[node][none] = len(graph.Edges(node))
	}
	return b
}

func (b blockers) worst(node int) blocker {
	worst := permanent
	for worst > none && b.counts[node][worst] == 0 {
		worst--
	}
	return worst
}

// worstBlocker returns the worst thing in the way of a node.
func (m *Machine) worstBlocker(node int) blocker {
	worst := m.blockers.worst(node)
	// With NoWait, a deletion that would wait for health is left for the next sync.
	if worst == unhealthyDependency && m.settings.NoWait && !m.isBarrier(node) && m.planned[node].GoesLast() {
		return permanent
	}
	return worst
}

// isBarrier reports whether a node is one that the graph puts between two groups of objects.
func (m *Machine) isBarrier(node int) bool { return node >= len(m.objects) }

// propagate looks again at the edges that lead to the given nodes. It goes on to
// a waiting node only if the worst blocker of that node has changed.
func (m *Machine) propagate(nodes []int) {
	for queue := slices.Clone(nodes); len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		if !m.isBarrier(node) {
			m.classify(node)
		}
		for i, waiter := range m.graph.Waiters(node) {
			was := m.blockers.ofEdge[node][i]
			is, _ := m.blockerOn(node, waiter.Need)
			if is == was {
				continue
			}
			worst := m.blockers.worst(waiter.Node)
			m.blockers.ofEdge[node][i] = is
			m.blockers.counts[waiter.Node][was]--
			m.blockers.counts[waiter.Node][is]++
			if m.blockers.worst(waiter.Node) != worst {
				queue = append(queue, waiter.Node)
			}
		}
	}
}

// blockerOn is the rule for one edge: it says whether a change that has the given need of
// node must wait. inherited says that the cause is not node, but something that node waits for.
func (m *Machine) blockerOn(node int, need order.Need) (_ blocker, inherited bool) {
	if m.isBarrier(node) {
		return m.worstBlocker(node), true
	}
	o := &m.objects[node]
	upstream := none
	if o.Phase == Unchanged || o.Phase.Pending() {
		upstream = m.worstBlocker(node)
	}
	switch {
	case need == order.Tried && (o.Phase != Untried || o.Stop != "" || upstream != none):
		return none, false
	case o.Phase == Failed || o.Stop == plan.Hold:
		return permanent, false
	case upstream == permanent:
		return permanent, true
	case o.Phase.Pending():
		return unfinishedChange, false
	case m.Healthy(node) || !m.needsHealth(node, need):
		return upstream, true
	case o.Health.Final:
		return permanent, false
	default:
		return max(unhealthyDependency, upstream), false
	}
}

// needsHealth reports whether an edge with the given need waits for node to be healthy.
func (m *Machine) needsHealth(node int, need order.Need) bool {
	kind, o := m.planned[node].Ref.GroupKind(), &m.objects[node]
	switch need {
	case order.Healthy:
		// A custom resource cannot be written before its CRD is established, whatever the settings.
		return !m.settings.SkipHealthOfDependencies || kind == kinds.CRD
	case order.RolledOut:
		return !m.settings.SkipHealthOfDependencies && o.recentlyWritten && !o.Health.Final
	default:
		return false
	}
}

// Cause returns the object that is in the way of a change, and false if there is none.
func (m *Machine) Cause(node int) (int, bool) {
	worst := m.blockers.worst(node)
	if worst == none {
		return 0, false
	}
	for _, edge := range m.graph.Edges(node) {
		switch found, inherited := m.blockerOn(edge.On, edge.Need); {
		case found != worst:
		case inherited:
			return m.Cause(edge.On)
		default:
			return edge.On, true
		}
	}
	return 0, false
}
