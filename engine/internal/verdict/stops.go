package verdict

import (
	"maps"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// stops is what the holds and waits of one check keep back.
type stops struct {
	// levels has the strongest level that stops each pending change.
	levels map[int]plan.Level
	// toApprove are the changes that an approval would be for. It leaves out those
	// that only come later by default, so that the id survives unrelated deletions.
	toApprove []int
	// policies are those whose findings do the stopping.
	policies []string
}

// findStops stops each change that a finding names, and every change that comes after it.
func findStops(p Plan, findings []plan.Finding, pending func(node int) bool) stops {
	s := stops{levels: map[int]plan.Level{}}
	named := map[plan.Level][]int{}
	for _, finding := range findings {
		if !canStop(finding.Level) || finding.Approved {
			continue
		}
		node, known := p.Graph.Node(finding.Object)
		if known && p.Graph.Item(node).Action != "" && !pending(node) {
			continue // the change has been made, or has failed
		}
		s.policies = append(s.policies, finding.Policy)
		// A finding that names no object stops everything. So does a misspelt name, which must not fail open.
		if !known {
			node = wholePlan
		}
		named[finding.Level] = append(named[finding.Level], node)
	}

	// Hold comes last, so that it wins over Wait.
	for _, level := range []plan.Level{plan.Wait, plan.Hold} {
		for node := range p.Graph.Successors(p.expand(named[level])) {
			if _, changes := p.Digests[node]; changes && pending(node) {
				s.levels[node] = level
			}
		}
	}
	for node := range p.Graph.Dependents(p.expand(slices.Concat(named[plan.Wait], named[plan.Hold]))) {
		if s.levels[node] != "" {
			s.toApprove = append(s.toApprove, node)
		}
	}
	if len(s.toApprove) == 0 {
		// An unchanged object is named, and only deletions come after it.
		s.toApprove = slices.Collect(maps.Keys(s.levels))
	}
	return s
}

// wholePlan stands for every change, in a list of nodes.
const wholePlan = -1

func (p Plan) expand(nodes []int) []int {
	if slices.Contains(nodes, wholePlan) {
		return slices.Collect(maps.Keys(p.Digests))
	}
	return nodes
}

// canStop is true of the levels that keep single changes back, and that an approval can release.
func canStop(level plan.Level) bool { return level == plan.Hold || level == plan.Wait }

func (s stops) verdict() plan.Verdict {
	verdict := plan.Allowed
	for _, level := range s.levels {
		if level == plan.Hold {
			return plan.Held
		}
		verdict = plan.Waiting
	}
	return verdict
}
