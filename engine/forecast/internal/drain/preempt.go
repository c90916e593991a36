package drain

import (
	"cmp"
	"slices"
)

// preemption is the pods that must go for another to fit on a node.
type preemption struct {
	node    *node
	victims []*pod
	// violations counts the victims whose budgets allow no disruption. Preemption takes them all the same.
	violations int
}

// preempt makes room for a pod by deleting pods of lower priority, and returns where.
func (w *world) preempt(p *pod, candidates []*node) *node {
	if p.shape.neverPreempts || p.shape.priority <= w.lowestPriority {
		return nil
	}
	var options []preemption
	a := w.newAttempt(p)
	for _, n := range candidates {
		if a.obstacleAt(n) < full {
			continue
		}
		if option := w.victimsOn(n, p); len(option.victims) > 0 {
			if options = append(options, option); len(options) == sampleSize {
				break
			}
		}
	}
	if len(options) == 0 {
		return nil
	}
	w.random.Shuffle(len(options), func(i, j int) { options[i], options[j] = options[j], options[i] })
	chosen := slices.MinFunc(options, func(a, b preemption) int {
		return cmp.Or(cmp.Compare(a.violations, b.violations), cmp.Compare(a.topPriority(), b.topPriority()), cmp.Compare(len(a.victims), len(b.victims)))
	})
	for _, victim := range chosen.victims {
		w.recordPreemption(victim, p)
		w.remove(victim)
	}
	return chosen.node
}

func (o preemption) topPriority() int32 {
	return slices.MaxFunc(o.victims, func(a, b *pod) int { return cmp.Compare(a.shape.priority, b.shape.priority) }).shape.priority
}

// victimsOn takes off every pod of lower priority, and then puts back as many
// as it can: first those that a budget protects, then by priority.
func (w *world) victimsOn(n *node, p *pod) preemption {
	option := preemption{node: n}
	var lower []*pod
	for _, other := range n.pods {
		if other.shape.priority < p.shape.priority && (other.role == replacedPod || other.role == barePod) {
			lower = append(lower, other)
		}
	}
	w.shuffle(lower)
	slices.SortStableFunc(lower, func(a, b *pod) int { return cmp.Compare(b.shape.priority, a.shape.priority) })
	protected, others := w.splitByBudget(lower)
	for _, other := range lower {
		w.unbind(other)
	}
	fits := func() bool { return w.newAttempt(p).crowding(n) == noObstacle }
	canFit := fits()
	for i, other := range slices.Concat(protected, others) {
		if w.bind(other, n); canFit && !fits() {
			w.unbind(other)
			option.victims = append(option.victims, other)
			if i < len(protected) {
				option.violations++
			}
		}
	}
	for _, victim := range option.victims {
		w.bind(victim, n)
	}
	return option
}

func (w *world) splitByBudget(pods []*pod) (protected, others []*pod) {
	spent := map[*budget]int{}
	for _, p := range pods {
		violates := false
		for _, b := range w.budgetsOf(p) {
			spent[b]++
			violates = violates || spent[b] > b.allowed()
		}
		if violates {
			protected = append(protected, p)
		} else {
			others = append(others, p)
		}
	}
	return protected, others
}
