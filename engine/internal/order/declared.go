package order

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

func (g *Graph) addPairs(pairs []plan.Edge, need Need, priority priority) {
	for _, pair := range pairs {
		before, hasBefore := g.index[pair.Before]
		after, hasAfter := g.index[pair.After]
		if hasBefore && hasAfter {
			g.add(after, before, need, priority)
		}
	}
}

func (g *Graph) addDependsOn() {
	for node, item := range g.items {
		for _, ref := range item.Keys.DependsOn {
			switch on, ok := g.index[ref]; {
			case !ok:
			case !item.isRemoval():
				g.add(node, on, Healthy, declared)
			case g.items[on].isRemoval():
				// The annotation is on the live object, where no commit can correct it, so a cycle may drop this edge.
				g.add(on, node, Made, implied)
			}
		}
	}
}

type wave struct {
	phase  marks.Phase
	number int
}

func (w wave) compare(other wave) int {
	return cmp.Or(cmp.Compare(w.phase, other.phase), cmp.Compare(w.number, other.number))
}

// addWaves makes each wave wait for the one before. Removals go in reverse.
func (g *Graph) addWaves() {
	waves := g.waves()
	applies, removals := map[wave][]int{}, map[wave][]int{}
	for node, item := range g.items {
		switch {
		case item.isRemoval():
			removals[waves[node]] = append(removals[waves[node]], node)
		case item.Object != nil:
			applies[waves[node]] = append(applies[waves[node]], node)
		}
	}
	sorted := slices.SortedFunc(maps.Keys(applies), wave.compare)
	for i := 1; i < len(sorted); i++ {
		g.separate(applies[sorted[i-1]], applies[sorted[i]], Healthy, declared)
	}
	sorted = slices.SortedFunc(maps.Keys(removals), wave.compare)
	for i := 1; i < len(sorted); i++ {
		g.separate(removals[sorted[i]], removals[sorted[i-1]], Made, byDefault)
	}
}

// waves gives each item its wave. If an object of an early wave needs another
// object, such as its Namespace, that object moves up too, unless it declares a wave.
func (g *Graph) waves() []wave {
	waves := make([]wave, len(g.items))
	for node, item := range g.items {
		waves[node] = wave{item.Keys.Hook.Phase, item.Keys.Wave}
	}
	var moveUp func(node int)
	moveUp = func(node int) {
		for _, edge := range g.edges[node] {
			on := g.items[edge.On]
			needed := edge.Need == Made || on.Ref.GroupKind() == kinds.CRD
			if needed && !on.isRemoval() && !on.Keys.HasWave && waves[edge.On].compare(waves[node]) > 0 {
				waves[edge.On] = waves[node]
				moveUp(edge.On)
			}
		}
	}
	for node := range g.items {
		moveUp(node)
	}
	return waves
}
