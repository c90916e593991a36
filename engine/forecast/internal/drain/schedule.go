package drain

import (
	"cmp"
	"slices"
)

const (
	// Up to searchAll nodes are all ranked. Of more, the scheduler too ranks a sample.
	searchAll  = 100
	sampleSize = 12
)

// attemptMark is how things stood when a pod last found no node.
type attemptMark struct {
	made         bool
	freed        int
	surroundings [2]int
}

// settle schedules and starts pending pods until no more can be.
func (w *world) settle() {
	for progress := true; progress && len(w.pending) > 0; {
		progress = false
		queue := w.pending
		w.pending = nil
		w.shuffle(queue)
		slices.SortStableFunc(queue, func(a, b *pod) int { return cmp.Compare(b.shape.priority, a.shape.priority) })
		for _, p := range queue {
			if w.schedule(p) {
				progress = true
			} else {
				w.pending = append(w.pending, p)
			}
		}
	}
}

// shuffle stands for the races between evictions, and between replacements.
func (w *world) shuffle(pods []*pod) {
	if w.trial > 0 {
		w.random.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	}
}

func (w *world) schedule(p *pod) bool {
	if p.awaited() != nil {
		return false
	}
	n := w.pinnedNode(p)
	if n == nil {
		a := w.newAttempt(p)
		candidates := w.candidates(p)
		if n = a.best(a.feasible(candidates)); n == nil {
			n = w.preempt(p, candidates)
		}
	}
	if n == nil {
		p.tried = attemptMark{made: true, freed: len(w.freed), surroundings: w.surroundings(p)}
		return false
	}
	w.bind(p, n)
	w.start(p)
	return true
}

// awaited returns the earlier pod for which a StatefulSet waits before it makes this one.
func (p *pod) awaited() *pod {
	if p.workload == nil || !p.workload.ordered() || p.left == nil && p.unschedulable {
		return nil
	}
	for _, other := range p.crew.pods {
		if other.ordinal < p.ordinal && !other.ready && other.role == replacedPod {
			return other
		}
	}
	return nil
}

// pinnedNode is the node that a template names, to which its pods go unscheduled.
func (w *world) pinnedNode(p *pod) *node {
	if p.workload == nil || p.workload.object == nil {
		return nil
	}
	if n := w.byName[p.workload.object.Spec.Template.Spec.NodeName]; n != nil && n.present {
		return n
	}
	return nil
}

// candidates are the nodes that pass a pod's rule, less those that have not changed since it tried them.
func (w *world) candidates(p *pod) []*node {
	passing := w.index.passing(p.shape.rule)
	if !p.tried.made || p.tried.surroundings != w.surroundings(p) {
		return passing
	}
	return among(w.freed[p.tried.freed:], passing)
}

// among returns, once each, the nodes that are in a list ordered by id.
func among(nodes, ordered []*node) []*node {
	var found []*node
	for i, n := range nodes {
		if i > 0 && nodes[i-1] == n {
			continue
		}
		if _, in := slices.BinarySearchFunc(ordered, n, compareNodes); in {
			found = append(found, n)
		}
	}
	slices.SortFunc(found, compareNodes)
	return slices.Compact(found)
}

// feasible returns candidates that the pod fits, and none only if it fits none.
func (a attempt) feasible(candidates []*node) []*node {
	fits := func(n *node) bool { return a.obstacleAt(n) == noObstacle }
	if len(candidates) <= searchAll {
		return slices.DeleteFunc(slices.Clone(candidates), func(n *node) bool { return !fits(n) })
	}
	// A node that has just come back empty is where the room is.
	found := slices.DeleteFunc(among(a.w.returned, candidates), func(n *node) bool { return !fits(n) })
	start := a.w.random.IntN(len(candidates))
	for i := 0; i < len(candidates) && (i < sampleSize || len(found) == 0); i++ {
		if n := candidates[(start+i)%len(candidates)]; fits(n) {
			found = append(found, n)
		}
	}
	return found
}
