package drain

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// style is how a trial chooses among the nodes that a pod fits.
type style int

const (
	// likely ranks nodes much as the default scheduler does.
	likely style = iota
	anywhere
	fullest
)

// styleOf makes the first trial likely, and half of all.
func styleOf(trial int) style { return [...]style{likely, anywhere, likely, fullest}[trial%4] }

// The weights are those of the default scheduler, whose scores each run up to 100.
const (
	spreadWeight     = 2
	preferenceWeight = 2
	attractionScore  = 200
	dislikeScore     = -300
	// jitter stands for ties, and for the scores that are left out.
	jitter = 4
	// steeredScore outweighs all others.
	steeredScore = 1e6
)

// best returns nil if there is no node to choose.
func (a attempt) best(feasible []*node) *node {
	if len(feasible) == 0 {
		return nil
	}
	scores := a.scores(feasible)
	for i, n := range feasible {
		if a.w.remedy.first != "" && n.newCredential {
			scores[i] += steeredScore
		}
	}
	return feasible[slices.Index(scores, slices.Max(scores))]
}

func (a attempt) scores(feasible []*node) []float64 {
	w := a.w
	scores := make([]float64, len(feasible))
	for i, n := range feasible {
		cpuUsed, memoryUsed := a.shareUsed(n, cpu), a.shareUsed(n, memory)
		switch w.style {
		case anywhere:
			scores[i] = w.random.Float64()
		case fullest:
			scores[i] = w.random.Float64() + cpuUsed + memoryUsed
		case likely:
			room, balance := 100-(cpuUsed+memoryUsed)/2, 100-math.Abs(cpuUsed-memoryUsed)/2
			scores[i] = room + balance + a.liking(n) + jitter*w.random.Float64()*float64(min(1, w.trial))
		}
	}
	if w.style == likely {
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
	return 100 * float64(size-n.free[resource]+amountOf(a.pod.shape.requests, resource)) / float64(size)
}

// liking scores soft taints, and the pods that have an affinity to this one.
func (a attempt) liking(n *node) (score float64) {
	for i, taint := range n.taints {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule && firstToleration(a.pod.shape.rule.tolerations, &n.taints[i]) == nil {
			score += dislikeScore
		}
	}
	for _, t := range a.pod.counted {
		if attracting := a.w.tallies[t.id].attracting; len(attracting) > 0 && attracting[n.object.Labels[t.topologyKey]] > 0 {
			score += attractionScore
		}
	}
	return score
}

// addSpreadScores follows the default spread: a skew of 3 over nodes and of 5 over zones.
func (a attempt) addSpreadScores(scores []float64, feasible []*node) {
	crew := a.pod.crew
	if crew == nil || !a.pod.shape.prefersApart {
		return
	}
	var zones []string
	for _, n := range feasible {
		if !slices.Contains(zones, n.zone) {
			zones = append(zones, n.zone)
		}
	}
	perNode, perZone := math.Log(float64(len(feasible)+2)), math.Log(float64(len(zones)+2))
	crowding := make([]float64, len(feasible))
	for i, n := range feasible {
		crowding[i] = float64(crew.onNode[n])*perNode + 2
		if n.zone != "" {
			crowding[i] += float64(crew.inZone[n.zone])*perZone + 4
		}
		crowding[i] = math.Round(crowding[i])
	}
	most := slices.Max(crowding)
	for i := range scores {
		scores[i] -= spreadWeight * 100 * crowding[i] / most
	}
}

func (a attempt) addPreferenceScores(scores []float64, feasible []*node) {
	preferred := a.pod.shape.rule.preferred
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
