package drain

import (
	"fmt"
	"slices"

	"github.com/gitopsctl/gitopsctl/internal/english"
)

// obstacle is why the scheduler would not put a pod on a node.
type obstacle int

const (
	noObstacle obstacle = iota
	absent
	cordoned
	tainted
	full
	portTaken
	tooSkewed
	lacksCompany
	repelled
)

// attempt is one pod's search for a node. It is good until a pod moves.
type attempt struct {
	w   *world
	pod *pod
	// ceilings are, for each spread, the most pods that a domain may already hold.
	ceilings []int
}

func (w *world) newAttempt(p *pod) attempt {
	a := attempt{w: w, pod: p}
	for _, s := range p.shape.spreads {
		ceiling := w.emptiest(s) + s.maxSkew
		if slices.Contains(p.counted, s.term) {
			ceiling--
		}
		a.ceilings = append(a.ceilings, ceiling)
	}
	return a
}

// obstacleAt applies the scheduler's filters, for a node that passes the pod's rule.
func (a attempt) obstacleAt(n *node) obstacle {
	rule := a.pod.shape.rule
	switch {
	case !n.present:
		return absent
	case n.shuts(rule):
		return cordoned
	case repellingTaint(n.taints, rule.tolerations) != nil:
		return tainted
	}
	return a.crowding(n)
}

// crowding applies the filters that turn on other pods.
func (a attempt) crowding(n *node) obstacle {
	switch {
	case a.shortage(n) >= 0:
		return full
	case a.portTaken(n):
		return portTaken
	case a.skews(n):
		return tooSkewed
	case a.lacksCompany(n):
		return lacksCompany
	case a.repelled(n):
		return repelled
	}
	return noObstacle
}

// stillFits reports whether a reshaped pod can take the place of the old one.
func (a attempt) stillFits(n *node) bool {
	rule := a.pod.shape.rule
	return rule.selects(n.object) && rule.mounts(n.object) && a.obstacleAt(n) == noObstacle
}

// shortage returns a resource of which the node has too little, or -1.
func (a attempt) shortage(n *node) int {
	for _, request := range a.pod.shape.requests {
		if n.free[request.resource] < request.value {
			return request.resource
		}
	}
	return -1
}

func (a attempt) portTaken(n *node) bool {
	for _, port := range a.pod.shape.ports {
		for _, other := range n.pods {
			if other.role != terminatingPod && slices.ContainsFunc(other.shape.ports, port.clashes) {
				return true
			}
		}
	}
	return false
}

func (a attempt) skews(n *node) bool {
	for i, s := range a.pod.shape.spreads {
		domain, has := n.object.Labels[s.term.topologyKey]
		if !has || a.w.tallies[s.term.id].matching[domain] > a.ceilings[i] {
			return true
		}
	}
	return false
}

func (a attempt) lacksCompany(n *node) bool {
	for _, t := range a.pod.shape.affinity {
		domain, has := n.object.Labels[t.topologyKey]
		matching := a.w.tallies[t.id].matching
		// The first of a set of pods that want each other's company may go anywhere.
		isFirst := len(matching) == 0 && slices.Contains(a.pod.counted, t)
		if !has || matching[domain] == 0 && !isFirst {
			return true
		}
	}
	return false
}

func (a attempt) repelled(n *node) bool {
	holds := func(counts map[string]int, t *term) bool {
		if len(counts) == 0 {
			return false
		}
		domain, has := n.object.Labels[t.topologyKey]
		return has && counts[domain] > 0
	}
	for _, t := range a.pod.shape.antiAffinity {
		if holds(a.w.tallies[t.id].matching, t) {
			return true
		}
	}
	for _, t := range a.pod.counted {
		if holds(a.w.tallies[t.id].repelling, t) {
			return true
		}
	}
	return false
}

// whyUnschedulable counts the nodes by obstacle, as the scheduler's own message does.
func (a attempt) whyUnschedulable() string {
	counts := map[string]int{}
	var order []string
	for _, n := range a.w.nodes {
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
	rule := a.pod.shape.rule
	if !rule.selects(n.object) {
		return "outside its node selector or affinity"
	}
	if !rule.mounts(n.object) {
		return "out of reach of its volume"
	}
	switch a.obstacleAt(n) {
	case cordoned:
		return "cordoned"
	case tainted:
		return "with the taint " + repellingTaint(n.taints, rule.tolerations).Key
	case full:
		return fmt.Sprintf("with insufficient %s", a.w.resources[a.shortage(n)])
	case portTaken:
		return "with its host port in use"
	case tooSkewed:
		return "against its topology spread"
	case lacksCompany:
		return "against its pod affinity"
	case repelled:
		return "against pod anti-affinity"
	}
	return "refused for a reason that is not simulated"
}
