package drain

import (
	"cmp"
	"slices"
)

// preemption lists the pods that must be deleted for another pod to fit on a node.
type preemption struct {
	node    *node
	victims []*pod
	// violations counts the victims whose budgets allow no disruption. Preemption deletes them anyway.
	violations int
}

// preempt makes room for a pod by deleting pods of lower priority, and returns where.
func (ts *trialState) preempt(p *pod, candidates []*node) *node {
	if p.needs.neverPreempts || p.needs.priority <= ts.lowestPriority {
		return nil
	}
	var options []preemption
	a := ts.newAttempt(p)
	for _, n := range candidates {
		if a.filter(n) < insufficientResources {
			continue
		}
		if option := ts.victimsOn(n, p); len(option.victims) > 0 {
			if options = append(options, option); len(options) == sampleSize {
				break
			}
		}
	}
	if len(options) == 0 {
		return nil
	}
	ts.random.Shuffle(len(options), func(i, j int) { options[i], options[j] = options[j], options[i] })
	chosen := slices.MinFunc(options, func(a, b preemption) int {
		return cmp.Or(cmp.Compare(a.violations, b.violations), cmp.Compare(a.topPriority(), b.topPriority()), cmp.Compare(len(a.victims), len(b.victims)))
	})
	for _, victim := range chosen.victims {
		ts.recordPreemption(victim, p)
		ts.remove(victim)
	}
	return chosen.node
}

func (o preemption) topPriority() int32 {
	return slices.MaxFunc(o.victims, func(a, b *pod) int { return cmp.Compare(a.needs.priority, b.needs.priority) }).needs.priority
}

// victimsOn removes every pod of lower priority from a node, and then puts back as many as still leave room. Pods
// that a budget protects go back first, and then the others by priority.
func (ts *trialState) victimsOn(n *node, p *pod) preemption {
	option := preemption{node: n}
	var lower []*pod
	for _, other := range n.pods {
		if other.needs.priority < p.needs.priority && (other.role == replacedPod || other.role == barePod) {
			lower = append(lower, other)
		}
	}
	ts.shuffle(lower)
	slices.SortStableFunc(lower, func(a, b *pod) int { return cmp.Compare(b.needs.priority, a.needs.priority) })
	protected, others := ts.splitByBudget(lower)
	for _, other := range lower {
		ts.unbind(other)
	}
	fits := func() bool { return ts.newAttempt(p).filterByPods(n) == passesFilters }
	canFit := fits()
	for i, other := range slices.Concat(protected, others) {
		if ts.bind(other, n); canFit && !fits() {
			ts.unbind(other)
			option.victims = append(option.victims, other)
			if i < len(protected) {
				option.violations++
			}
		}
	}
	for _, victim := range option.victims {
		ts.bind(victim, n)
	}
	return option
}

func (ts *trialState) splitByBudget(pods []*pod) (protected, others []*pod) {
	spent := map[*budget]int{}
	for _, p := range pods {
		violates := false
		for _, b := range ts.budgetsOf(p) {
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
