package drain

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// placement is how a trial chooses among the nodes that a pod fits.
type placement int

const (
	// placeLikely ranks nodes much as the default scheduler does.
	placeLikely placement = iota
	placeRandomly
	placeOnFullest
)

// placementOf gives the first trial placeLikely, and every second trial after it.
func placementOf(trial int) placement {
	return [...]placement{placeLikely, placeRandomly, placeLikely, placeOnFullest}[trial%4]
}

// The weights are those of the default scheduler, whose scores each run up to 100.
const (
	spreadWeight     = 2
	preferenceWeight = 2
	affinityScore    = 200
	softTaintScore   = -300
	// jitter models ties, and the scores that are not simulated.
	jitter = 4
	// updatedNodeScore outweighs all other scores. It is for the fix that keeps pods on updated nodes.
	updatedNodeScore = 1e6
)

// best returns nil if there is no node to choose.
func (a attempt) best(feasible []*node) *node {
	if len(feasible) == 0 {
		return nil
	}
	scores := a.scores(feasible)
	for i, n := range feasible {
		if a.state.fix.firstNode != "" && n.newCredential {
			scores[i] += updatedNodeScore
		}
	}
	return feasible[slices.Index(scores, slices.Max(scores))]
}

func (a attempt) scores(feasible []*node) []float64 {
	ts := a.state
	scores := make([]float64, len(feasible))
	for i, n := range feasible {
		cpuUsed, memoryUsed := a.shareUsed(n, cpu), a.shareUsed(n, memory)
		switch ts.placement {
		case placeRandomly:
			scores[i] = ts.random.Float64()
		case placeOnFullest:
			scores[i] = ts.random.Float64() + cpuUsed + memoryUsed
		case placeLikely:
			room, balance := 100-(cpuUsed+memoryUsed)/2, 100-math.Abs(cpuUsed-memoryUsed)/2
			scores[i] = room + balance + a.taintAndAffinityScore(n) + jitter*ts.random.Float64()*float64(min(1, ts.trial))
		}
	}
	if ts.placement == placeLikely {
		a.addSpreadScores(scores, feasible)
		a.addPreferenceScores(scores, feasible)
	}
	return scores
}

// shareUsed is the percentage of a resource that would be taken with the pod on the node.
func (a attempt) shareUsed(n *node, resource int) float64 {
	size := amountOf(n.allocatable, resource)
	if size == 0 {
		return 0
	}
	return 100 * float64(size-n.free[resource]+amountOf(a.pod.needs.requests, resource)) / float64(size)
}

// taintAndAffinityScore scores a node's PreferNoSchedule taints, and the pods near it that have an affinity to
// this pod.
func (a attempt) taintAndAffinityScore(n *node) (score float64) {
	for i, taint := range n.taints {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule && firstToleration(a.pod.needs.rule.tolerations, &n.taints[i]) == nil {
			score += softTaintScore
		}
	}
	for _, t := range a.pod.matchedTerms {
		if withAffinity := a.state.termCounts[t.id].withAffinity; len(withAffinity) > 0 && withAffinity[n.object.Labels[t.topologyKey]] > 0 {
			score += affinityScore
		}
	}
	return score
}

// addSpreadScores follows the default spread: a skew of 3 over nodes and of 5 over zones.
func (a attempt) addSpreadScores(scores []float64, feasible []*node) {
	peers := a.pod.siblings
	if peers == nil || !a.pod.needs.prefersSpread {
		return
	}
	var zones []string
	for _, n := range feasible {
		if !slices.Contains(zones, n.zone) {
			zones = append(zones, n.zone)
		}
	}
	perNode, perZone := math.Log(float64(len(feasible)+2)), math.Log(float64(len(zones)+2))
	penalty := make([]float64, len(feasible))
	for i, n := range feasible {
		penalty[i] = float64(peers.onNode[n])*perNode + 2
		if n.zone != "" {
			penalty[i] += float64(peers.inZone[n.zone])*perZone + 4
		}
		penalty[i] = math.Round(penalty[i])
	}
	most := slices.Max(penalty)
	for i := range scores {
		scores[i] -= spreadWeight * 100 * penalty[i] / most
	}
}

func (a attempt) addPreferenceScores(scores []float64, feasible []*node) {
	preferred := a.pod.needs.rule.preferred
	if preferred == nil {
		return
	}
	weights := make([]float64, len(feasible))
	for i, n := range feasible {
		weights[i] = float64(preferred.Score(n.object))
	}
	most := max(1, slices.Max(weights))
	for i := range scores {
		scores[i] += preferenceWeight * 100 * weights[i] / most
	}
}
