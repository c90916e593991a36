package drain

import "math"

// tally counts the pods of a term by topology domain.
type tally struct {
	// matching are the pods that the term selects, and attracting and
	// repelling those that have it as an affinity and as an anti-affinity.
	matching, attracting, repelling map[string]int
	// version grows with every change.
	version int
}

func (w *world) addTallies() {
	w.tallies = make([]tally, len(w.terms))
	w.domains = map[*spreadScope]map[string]int{}
	for i, t := range w.terms {
		w.tallies[i] = tally{matching: map[string]int{}, attracting: map[string]int{}, repelling: map[string]int{}}
		if t.scope != nil {
			w.domains[t.scope] = map[string]int{}
		}
	}
	for _, n := range w.nodes {
		w.tallyNode(n, 1)
	}
}

func (w *world) tally(p *pod, sign int) {
	labels := p.node.object.Labels
	for _, t := range p.counted {
		if domain, has := labels[t.topologyKey]; has && (t.scope == nil || t.scope.includes(p.node)) {
			count(w.tallies[t.id].matching, domain, sign)
			w.tallies[t.id].version++
		}
	}
	for _, t := range p.shape.affinity {
		if domain, has := labels[t.topologyKey]; has {
			count(w.tallies[t.id].attracting, domain, sign)
		}
	}
	for _, t := range p.shape.antiAffinity {
		if domain, has := labels[t.topologyKey]; has {
			count(w.tallies[t.id].repelling, domain, sign)
			w.tallies[t.id].version++
		}
	}
}

func (w *world) tallyNode(n *node, sign int) {
	for scope, nodes := range w.domains {
		if scope.includes(n) {
			count(nodes, n.object.Labels[scope.topologyKey], sign)
		}
	}
	for _, p := range n.pods {
		if p.role != terminatingPod {
			w.tally(p, sign)
		}
	}
}

// emptiest is the number of pods in a spread's least filled domain.
func (w *world) emptiest(s spread) int {
	matching, domains := w.tallies[s.term.id].matching, len(w.domains[s.term.scope])
	if domains < s.minDomains || len(matching) < domains || domains == 0 {
		return 0
	}
	least := math.MaxInt
	for _, pods := range matching {
		least = min(least, pods)
	}
	return least
}

// surroundings changes whenever a pod's terms could admit it to a node that has itself not changed.
func (w *world) surroundings(p *pod) [2]int {
	var versions, domains int
	for _, terms := range [][]*term{p.counted, p.shape.affinity, p.shape.antiAffinity} {
		for _, t := range terms {
			versions += w.tallies[t.id].version
		}
	}
	for _, s := range p.shape.spreads {
		versions += w.tallies[s.term.id].version
		domains += len(w.domains[s.term.scope])
	}
	return [2]int{versions, domains}
}
