package forecast

import (
	"cmp"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/drain"
	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// nodePlan combines all the rollouts that act on one node into a single turn.
type nodePlan struct {
	node plan.NodeForecast
	// primary is the rollout that decides when and how the node is updated.
	primary *rule.Rollout
	turn    drain.Turn
	// position is the node's position in its pool.
	position int
}

// schedule gives each affected node one turn, and returns the turns to simulate by batch. Pools roll at the same
// time, so batch N holds the Nth batch of every pool.
func schedule(effects []rule.Effect) ([]plan.NodeForecast, [][]drain.Turn) {
	byPool := map[rule.Pool][]*nodePlan{}
	positions := poolPositions(effects)
	for _, s := range nodePlans(effects) {
		if s.node.Action != plan.NodeNone {
			s.position = positions[s.primary.Pool][s.node.Name]
			byPool[s.primary.Pool] = append(byPool[s.primary.Pool], s)
		}
	}
	var all []*nodePlan
	for _, pool := range byPool {
		slices.SortFunc(pool, func(a, b *nodePlan) int { return cmp.Compare(a.position, b.position) })
		batchSize := 1
		for _, s := range pool {
			batchSize = max(batchSize, s.primary.BatchSize)
		}
		for i, s := range pool {
			s.position, s.node.Pool, s.node.Batch = i, s.primary.Pool.Name, i/batchSize+1
		}
		all = append(all, pool...)
	}
	slices.SortFunc(all, func(a, b *nodePlan) int {
		return cmp.Or(cmp.Compare(a.node.Batch, b.node.Batch), cmp.Compare(a.node.Pool, b.node.Pool),
			cmp.Compare(a.position, b.position), cmp.Compare(a.node.Name, b.node.Name))
	})

	nodes := make([]plan.NodeForecast, len(all))
	var batches [][]drain.Turn
	lastBatch := 0
	for i, s := range all {
		nodes[i] = s.node
		if !simulated(s.primary) {
			continue
		}
		if s.node.Batch != lastBatch {
			batches, lastBatch = append(batches, nil), s.node.Batch
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], s.turn)
	}
	return nodes, batches
}

// poolPositions orders the nodes of each pool. The rollout with the most nodes sets the order, and smaller
// rollouts add their other nodes after those.
func poolPositions(effects []rule.Effect) map[rule.Pool]map[string]int {
	var rollouts []rule.Rollout
	for _, effect := range effects {
		rollouts = append(rollouts, effect.Rollouts...)
	}
	slices.SortStableFunc(rollouts, func(a, b rule.Rollout) int { return cmp.Compare(len(b.Turns), len(a.Turns)) })
	byPool := map[rule.Pool]map[string]int{}
	for _, rollout := range rollouts {
		if byPool[rollout.Pool] == nil {
			byPool[rollout.Pool] = map[string]int{}
		}
		pool := byPool[rollout.Pool]
		for _, turn := range rollout.Turns {
			if _, seen := pool[turn.Node]; !seen {
				pool[turn.Node] = len(pool)
			}
		}
	}
	return byPool
}

func nodePlans(effects []rule.Effect) map[string]*nodePlan {
	byNode := map[string]*nodePlan{}
	for _, effect := range effects {
		for r := range effect.Rollouts {
			rollout := &effect.Rollouts[r]
			for _, turn := range rollout.Turns {
				s := byNode[turn.Node]
				if s == nil {
					s = &nodePlan{node: plan.NodeForecast{Name: turn.Node, MovedPods: []plan.Ref{}}}
					byNode[turn.Node] = s
				}
				s.addCause(plan.Cause{Object: effect.Object, Action: rollout.Action})
				if s.primary == nil || s.outrankedBy(rollout, turn) {
					s.primary, s.turn = rollout, turn
				}
			}
		}
	}
	return byNode
}

// addCause merges a cause with the previous one if both are about the same object. The effects are sorted by
// object, so that is enough.
func (s *nodePlan) addCause(cause plan.Cause) {
	s.node.Action = rule.Strongest(s.node.Action, cause.Action)
	if n := len(s.node.Causes); n > 0 && s.node.Causes[n-1].Object == cause.Object {
		s.node.Causes[n-1].Action = rule.Strongest(s.node.Causes[n-1].Action, cause.Action)
		return
	}
	s.node.Causes = append(s.node.Causes, cause)
}

// outrankedBy reports whether a rollout should replace the node's primary one. It prefers a rollout that can be
// simulated, then one that removes the node, then the stronger action, then the larger batch size.
func (s *nodePlan) outrankedBy(rollout *rule.Rollout, turn drain.Turn) bool {
	if simulated(rollout) != simulated(s.primary) {
		return simulated(rollout)
	}
	if removesNode(turn) != removesNode(s.turn) {
		return removesNode(turn)
	}
	return cmp.Or(rollout.Action.Compare(s.primary.Action), cmp.Compare(rollout.BatchSize, s.primary.BatchSize)) > 0
}

func removesNode(turn drain.Turn) bool {
	return turn.Operation == drain.Removed || turn.Operation == drain.Lost
}

func simulated(rollout *rule.Rollout) bool {
	return rollout.Action.Disrupts() && rollout.Action != plan.NodeUnknown && !rollout.OtherCluster
}
