package order

import (
	"fmt"
	"slices"
	"strings"
)

// breakCycles drops the edges of the lowest priority from each cycle. A cycle of declared edges is an error.
func (g *Graph) breakCycles() error {
	for lowest := defaultBarrier; ; lowest++ {
		component, cyclic := g.components(), false
		for node := range g.edges {
			inCycle := func(e Edge) bool { return component[e.On] == component[node] }
			if !slices.ContainsFunc(g.edges[node], inCycle) {
				continue
			}
			if lowest == declared {
				return g.describeCycle(node, component)
			}
			cyclic = true
			g.edges[node] = slices.DeleteFunc(g.edges[node], func(e Edge) bool { return e.priority == lowest && inCycle(e) })
		}
		if !cyclic {
			return nil
		}
	}
}

// components numbers the strongly connected components, by Tarjan's algorithm.
func (g *Graph) components() []int {
	component, entered := make([]int, g.Len()), make([]int, g.Len())
	var stack []int
	clock := 0
	var visit func(node int) (earliest int)
	visit = func(node int) int {
		clock++
		entered[node] = clock
		earliest, depth := clock, len(stack)
		stack = append(stack, node)
		for _, edge := range g.edges[node] {
			if entered[edge.On] == 0 {
				earliest = min(earliest, visit(edge.On))
			} else if component[edge.On] == 0 {
				earliest = min(earliest, entered[edge.On])
			}
		}
		if earliest == entered[node] {
			for _, member := range stack[depth:] {
				component[member] = earliest
			}
			stack = stack[:depth]
		}
		return earliest
	}
	for node := range g.edges {
		if entered[node] == 0 {
			visit(node)
		}
	}
	return component
}

func (g *Graph) describeCycle(start int, component []int) error {
	var path []int
	node := start
	for !slices.Contains(path, node) {
		path = append(path, node)
		node = g.edges[node][slices.IndexFunc(g.edges[node], func(e Edge) bool { return component[e.On] == component[start] })].On
	}
	var names []string
	for _, member := range path[slices.Index(path, node):] {
		if member < len(g.items) {
			names = append(names, g.items[member].Ref.String())
		}
	}
	return fmt.Errorf("the declared order has a cycle, in which each waits for the next: %s -> %s; "+
		"remove one of the depends-on annotations, sync waves or order rules between them", strings.Join(names, " -> "), names[0])
}
