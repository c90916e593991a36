package drain

import (
	"fmt"
	"slices"

	"github.com/gitopsctl/gitopsctl/internal/english"
)

// filterResult is why the scheduler's filters reject a node for a pod. The values from insufficientResources on
// depend on other pods, so preemption can change them.
type filterResult int

const (
	passesFilters filterResult = iota
	nodeAbsent
	nodeCordoned
	untoleratedTaint
	insufficientResources
	hostPortInUse
	violatesSpread
	violatesAffinity
	violatesAntiAffinity
)

// attempt is one try at scheduling a pod. It is valid until any pod moves.
type attempt struct {
	state *trialState
	pod   *pod
	// ceilings has, for each spread constraint, the most matching pods that a domain may hold before this pod is
	// added.
	ceilings []int
}

func (ts *trialState) newAttempt(p *pod) attempt {
	a := attempt{state: ts, pod: p}
	for _, s := range p.needs.spreads {
		ceiling := ts.minDomainCount(s) + s.maxSkew
		if slices.Contains(p.matchedTerms, s.term) {
			ceiling--
		}
		a.ceilings = append(a.ceilings, ceiling)
	}
	return a
}

// filter applies the scheduler's filters to a node that matches the pod's nodeRule.
func (a attempt) filter(n *node) filterResult {
	rule := a.pod.needs.rule
	switch {
	case !n.present:
		return nodeAbsent
	case n.cordonRejects(rule):
		return nodeCordoned
	case firstUntoleratedTaint(n.taints, rule.tolerations) != nil:
		return untoleratedTaint
	}
	return a.filterByPods(n)
}

// filterByPods applies the filters that depend on other pods.
func (a attempt) filterByPods(n *node) filterResult {
	switch {
	case a.insufficientResource(n) >= 0:
		return insufficientResources
	case a.hostPortInUse(n):
		return hostPortInUse
	case a.violatesSpread(n):
		return violatesSpread
	case a.violatesAffinity(n):
		return violatesAffinity
	case a.violatesAntiAffinity(n):
		return violatesAntiAffinity
	}
	return passesFilters
}

// stillFits reports whether a pod with a new template can run on the old pod's node.
func (a attempt) stillFits(n *node) bool {
	rule := a.pod.needs.rule
	return rule.selects(n.object) && rule.canMountVolumes(n.object) && a.filter(n) == passesFilters
}

// insufficientResource returns a resource of which the node has too little, or -1.
func (a attempt) insufficientResource(n *node) int {
	for _, request := range a.pod.needs.requests {
		if n.free[request.resource] < request.value {
			return request.resource
		}
	}
	return -1
}

func (a attempt) hostPortInUse(n *node) bool {
	for _, port := range a.pod.needs.ports {
		for _, other := range n.pods {
			if other.role != terminatingPod && slices.ContainsFunc(other.needs.ports, port.clashes) {
				return true
			}
		}
	}
	return false
}

func (a attempt) violatesSpread(n *node) bool {
	for i, s := range a.pod.needs.spreads {
		domain, has := n.object.Labels[s.term.topologyKey]
		if !has || a.state.termCounts[s.term.id].matching[domain] > a.ceilings[i] {
			return true
		}
	}
	return false
}

func (a attempt) violatesAffinity(n *node) bool {
	for _, t := range a.pod.needs.affinity {
		domain, has := n.object.Labels[t.topologyKey]
		matching := a.state.termCounts[t.id].matching
		// The first of a set of pods with affinity to each other may go anywhere.
		isFirst := len(matching) == 0 && slices.Contains(a.pod.matchedTerms, t)
		if !has || matching[domain] == 0 && !isFirst {
			return true
		}
	}
	return false
}

func (a attempt) violatesAntiAffinity(n *node) bool {
	holds := func(counts map[string]int, t *term) bool {
		if len(counts) == 0 {
			return false
		}
		domain, has := n.object.Labels[t.topologyKey]
		return has && counts[domain] > 0
	}
	for _, t := range a.pod.needs.antiAffinity {
		if holds(a.state.termCounts[t.id].matching, t) {
			return true
		}
	}
	for _, t := range a.pod.matchedTerms {
		if holds(a.state.termCounts[t.id].withAntiAffinity, t) {
			return true
		}
	}
	return false
}

// whyUnschedulable counts the nodes by the reason for their rejection, as the scheduler's own message does.
func (a attempt) whyUnschedulable() string {
	counts := map[string]int{}
	var order []string
	for _, n := range a.state.nodes {
		if !n.present {
			continue
		}
		reason := a.describe(n)
		if counts[reason]++; counts[reason] == 1 {
			order = append(order, reason)
		}
	}
	if len(order) == 0 {
		return "no node is left"
	}
	for i, reason := range order {
		order[i] = english.Count(counts[reason], "node") + " " + reason
	}
	return listOf(order)
}

func (a attempt) describe(n *node) string {
	rule := a.pod.needs.rule
	if !rule.selects(n.object) {
		return "outside its node selector or affinity"
	}
	if !rule.canMountVolumes(n.object) {
		return "out of reach of its volume"
	}
	switch a.filter(n) {
	case nodeCordoned:
		return "cordoned"
	case untoleratedTaint:
		return "with the taint " + firstUntoleratedTaint(n.taints, rule.tolerations).Key
	case insufficientResources:
		return fmt.Sprintf("with insufficient %s", a.state.resources[a.insufficientResource(n)])
	case hostPortInUse:
		return "with its host port in use"
	case violatesSpread:
		return "against its topology spread"
	case violatesAffinity:
		return "against its pod affinity"
	case violatesAntiAffinity:
		return "against pod anti-affinity"
	}
	return "refused for a reason that is not simulated"
}
