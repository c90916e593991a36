// Package order says which changes wait for which. It is a pure function of the objects.
package order

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// Item is an object that takes part in a run.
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

// Need is how far a dependency must have got. A removal is Made, and Healthy, once the object is gone.
type Need int

const (
	// Tried is met however the change ends, even if it is held.
	Tried Need = iota
	// Made is met once the change is written.
	Made
	// RolledOut is Made, and then a short wait for Healthy.
	RolledOut
	// Healthy is met by live health, whether or not the object changed.
	Healthy
)

// firmness says which edges give way when they form a cycle: the least firm.
type firmness int

const (
	// gathering joins items to a default barrier.
	gathering firmness = iota
	byDefault
	implied
	declared
)

// Edge makes a node wait for node On.
type Edge struct {
	On       int
	Need     Need
	firmness firmness
}

// Graph has a node for each Item, at the same index. The nodes after those are
// barriers, which stand between two groups to save an edge for each pair.
type Graph struct {
	items []Item
	index map[plan.Ref]int
	edges [][]Edge
	steps []int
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
	return g, nil
}

// Len counts the nodes, barriers too.
func (g *Graph) Len() int { return len(g.edges) }

// Edges returns what a node waits for.
func (g *Graph) Edges(node int) []Edge { return g.edges[node] }

// Step returns the step of a changed item, from 1.
func (g *Graph) Step(item int) int { return g.steps[item] }

// Dependents returns the given nodes and all that depend on them. With
// byDefaultToo, that takes in those that merely come later by default.
func (g *Graph) Dependents(nodes []int, byDefaultToo bool) map[int]bool {
	reached := map[int]bool{}
	if len(nodes) == 0 {
		return reached
	}
	waiters := make([][]int, g.Len())
	for node, edges := range g.edges {
		for _, edge := range edges {
			if edge.Need != Tried && (byDefaultToo || edge.firmness >= implied) {
				waiters[edge.On] = append(waiters[edge.On], node)
			}
		}
	}
	for queue := slices.Clone(nodes); len(queue) > 0; queue = queue[1:] {
		if !reached[queue[0]] {
			reached[queue[0]] = true
			queue = append(queue, waiters[queue[0]]...)
		}
	}
	return reached
}

func (g *Graph) add(node, on int, need Need, firmness firmness) {
	g.edges[node] = append(g.edges[node], Edge{On: on, Need: need, firmness: firmness})
}

// separate makes each of later wait for each of earlier.
func (g *Graph) separate(earlier, later []int, need Need, firmness firmness) {
	if len(earlier) == 0 || len(later) == 0 {
		return
	}
	barrier := len(g.edges)
	g.edges = append(g.edges, nil)
	inward := firmness
	if firmness == byDefault {
		inward = gathering
	}
	for _, node := range earlier {
		g.add(barrier, node, need, inward)
	}
	for _, node := range later {
		g.add(node, barrier, need, firmness)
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
