package unittree

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxUnits   = 10_000
	maxObjects = 1_000_000
	maxDepth   = 16
	// maxRepeats is how many units in one line of descent may have the same source.
	// A chart that makes Applications may rightly be used at a few levels.
	maxRepeats = 4
)

// checkSize is called when the children of n have been added to the tree.
func checkSize(n *node, units, objects int) error {
	const advice = "plan a part of it, by giving a nested unit's directory as SOURCE"
	switch {
	case units > maxUnits:
		return fmt.Errorf("the tree has more than the limit of %d units; %s", maxUnits, advice)
	case objects > maxObjects:
		return fmt.Errorf("the tree has more than the limit of %d objects; %s", maxObjects, advice)
	case len(n.children) == 0 || n.isRoot():
		return nil
	}
	line, source := lineTo(n), describeSources(n.nested.Parts, nil)
	repeats := 0
	for _, above := range line {
		if source != "" && describeSources(above.nested.Parts, nil) == source {
			repeats++
		}
	}
	if repeats > maxRepeats {
		return fmt.Errorf("%s: the units form a cycle, in which one source keeps defining itself under new names: %s; give the nested unit another path",
			n.definition.Origin, chain(line))
	}
	if len(line) >= maxDepth {
		return fmt.Errorf("%s: the tree is deeper than the limit of %d units: %s; look for a cycle, or %s", n.definition.Origin, maxDepth, chain(line), advice)
	}
	return nil
}

// checkRedefinition refuses a unit that defines one of its own ancestors. A unit
// may define itself, and the set that generates it: tools are installed in that way.
func checkRedefinition(existing, by *node, definition *entry) error {
	isGenerator := existing == by.parent && len(existing.nested.Generated) > 0
	if isGenerator || !slices.Contains(by.ancestors(), existing) {
		return nil
	}
	line := lineTo(by)
	line = append(line[slices.Index(line, existing):], existing)
	return fmt.Errorf("%s: the units form a cycle, in which each defines the next: %s; remove this definition, or change a unit's path",
		definition.load().Origin, chain(line))
}

// checkDependencies refuses units that wait for each other, and so would never be applied.
func checkDependencies(tree *Tree) error {
	checked := map[*node]bool{}
	var visit func(n *node, line []*node) error
	visit = func(n *node, line []*node) error {
		if at := slices.Index(line, n); at >= 0 {
			return fmt.Errorf("%s: the units form a cycle, in which each depends on the next: %s; remove one dependsOn",
				n.definition.Origin, chain(append(line[at:], n)))
		}
		if checked[n] {
			return nil
		}
		checked[n] = true
		for _, ref := range n.nested.DependsOn {
			if dependency := tree.units[key{n.cluster, ref}]; dependency != nil {
				if err := visit(dependency, append(line, n)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	for _, n := range tree.nodes {
		if err := visit(n, nil); err != nil {
			return err
		}
	}
	return nil
}

// lineTo returns the units from the top of the tree down to n.
func lineTo(n *node) []*node {
	line := n.ancestors()
	slices.Reverse(line)
	return append(line, n)
}

func chain(line []*node) string {
	names := make([]string, len(line))
	for i, n := range line {
		names[i] = n.ref.String()
	}
	return strings.Join(names, " -> ")
}
