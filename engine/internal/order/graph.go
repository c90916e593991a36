// Package order says which changes wait for which. It is a pure function of the objects.
package order

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// Item is an object that takes part in a plan.
type Item struct {
	Ref plan.Ref
	// Object is the manifest, or for a removal the live object. It is nil for an
	// object outside the unit, which is only waited for.
	Object *unstructured.Unstructured
	Keys   marks.Keys
	// Action is "" for an object that does not change.
	Action plan.Action
	// Disruptive says that the change drains, reboots or replaces nodes, or may.
	Disruptive bool
}

func (i Item) isRemoval() bool { return i.Action == plan.Delete || i.Action == plan.Release }

// Need is how far a dependency must have got. A removal meets Made and Healthy once its object is gone.
type Need int

const (
	// Tried is met once the change has had its turn, even if it failed or is held.
	Tried Need = iota
	// Made is met once the change is written.
	Made
	// RolledOut is met once the change is written and, for a workload, has had a short time to become healthy.
	RolledOut
	// Healthy is met by live health, whether or not the object changed.
	Healthy
)

// priority says where an edge came from. To break a cycle, the edges of the lowest priority are dropped.
type priority int

const (
	// defaultBarrier edges make a barrier of the default order wait for its earlier group.
	defaultBarrier priority = iota
	// byDefault edges are the default order, such as deletions last.
	byDefault
	// implied edges follow references, such as from an object to its Namespace.
	implied
	// declared edges were asked for by an annotation or a policy, and are never dropped.
	declared
)

// Edge makes a node wait for node On.
type Edge struct {
	On       int
	Need     Need
	priority priority
}

// Waiter is an Edge seen from its other end: Node is the node that waits.
type Waiter struct {
	Node     int
	Need     Need
	priority priority
}

// Graph has a node for each Item, at the same index. The nodes after those are
// barriers, which stand between two groups to save an edge for each pair.
// A Graph does not change after Build.
type Graph struct {
	items   []Item
	index   map[plan.Ref]int
	edges   [][]Edge
	waiters [][]Waiter
	steps   []int
}

// Build orders items. A policy's edges wait for health, and a forecast's for the write.
func Build(items []Item, policy, forecast []plan.Edge) (*Graph, error) {
	g := &Graph{items: items, index: make(map[plan.Ref]int, len(items)), edges: make([][]Edge, len(items))}
	for i, item := range items {
		g.index[item.Ref] = i
	}
	g.addImplied()
	g.addWaves()
	g.addDependsOn()
	g.addPairs(policy, Healthy, declared)
	g.addPairs(forecast, Made, implied)
	g.addDefaults()
	if err := g.breakCycles(); err != nil {
		return nil, err
	}
	g.number()
	g.indexWaiters()
	return g, nil
}

// Len counts the nodes, barriers too.
func (g *Graph) Len() int { return len(g.edges) }

// Edges returns what a node waits for.
func (g *Graph) Edges(node int) []Edge { return g.edges[node] }

// Waiters returns the nodes that wait for a node.
func (g *Graph) Waiters(node int) []Waiter { return g.waiters[node] }

// Item returns the item of a node that is not a barrier.
func (g *Graph) Item(node int) Item { return g.items[node] }

// Node returns the node of an object, and whether the graph has one.
func (g *Graph) Node(ref plan.Ref) (int, bool) {
	node, ok := g.index[ref]
	return node, ok
}

// Step returns the step of a changed item, from 1.
func (g *Graph) Step(item int) int { return g.steps[item] }

// Dependents returns the given nodes, and all that depend on them through a reference or a declared order.
func (g *Graph) Dependents(nodes []int) sets.Set[int] { return g.reach(nodes, implied) }

// Successors is Dependents, and also the nodes that only come later in the default order.
func (g *Graph) Successors(nodes []int) sets.Set[int] { return g.reach(nodes, defaultBarrier) }

// reach follows the edges of at least the given priority. It leaves out Tried edges, which can hold nothing back for good.
func (g *Graph) reach(nodes []int, lowest priority) sets.Set[int] {
	reached := sets.New(nodes...)
	for queue := slices.Clone(nodes); len(queue) > 0; queue = queue[1:] {
		for _, waiter := range g.waiters[queue[0]] {
			if waiter.Need != Tried && waiter.priority >= lowest && !reached.Has(waiter.Node) {
				reached.Insert(waiter.Node)
				queue = append(queue, waiter.Node)
			}
		}
	}
	return reached
}

func (g *Graph) indexWaiters() {
	g.waiters = make([][]Waiter, g.Len())
	for node, edges := range g.edges {
		for _, edge := range edges {
			g.waiters[edge.On] = append(g.waiters[edge.On], Waiter{Node: node, Need: edge.Need, priority: edge.priority})
		}
	}
}

func (g *Graph) add(node, on int, need Need, priority priority) {
	g.edges[node] = append(g.edges[node], Edge{On: on, Need: need, priority: priority})
}

// separate makes each of later wait for each of earlier.
func (g *Graph) separate(earlier, later []int, need Need, priority priority) {
	if len(earlier) == 0 || len(later) == 0 {
		return
	}
	barrier := len(g.edges)
	g.edges = append(g.edges, nil)
	inward := priority
	if priority == byDefault {
		inward = defaultBarrier
	}
	for _, node := range earlier {
		g.add(barrier, node, need, inward)
	}
	for _, node := range later {
		g.add(node, barrier, need, priority)
	}
}

func (g *Graph) where(match func(Item) bool) []int {
	var nodes []int
	for i, item := range g.items {
		if match(item) {
			nodes = append(nodes, i)
		}
	}
	return nodes
}

// number gives each change the step after the latest change that it waits for.
func (g *Graph) number() {
	g.steps = slices.Repeat([]int{-1}, g.Len())
	var visit func(node int) int
	visit = func(node int) int {
		if g.steps[node] < 0 {
			step := 0
			for _, edge := range g.edges[node] {
				step = max(step, visit(edge.On))
			}
			if node < len(g.items) && g.items[node].Action != "" {
				step++
			}
			g.steps[node] = step
		}
		return g.steps[node]
	}
	for node := range g.items {
		visit(node)
	}
}
