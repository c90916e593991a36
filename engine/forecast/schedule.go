package forecast

import (
	"cmp"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/drain"
	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// slot is one node's turn, with all that act on the node in view.
type slot struct {
	node plan.NodeForecast
	// lead is the rollout that decides when the node goes, and how.
	lead *rule.Rollout
	turn drain.Turn
	// place is the node's position in its pool.
	place int
}

// schedule gives each node that is acted on one turn, and returns the turns to
// simulate by batch. Pools roll at the same time, so batch N holds the Nth of each.
func schedule(effects []rule.Effect) ([]plan.NodeForecast, [][]drain.Turn) {
	byPool := map[rule.Pool][]*slot{}
	places := places(effects)
	for _, s := range slots(effects) {
		if s.node.Action != plan.NodeNone {
			s.place = places[s.lead.Pool][s.node.Name]
			byPool[s.lead.Pool] = append(byPool[s.lead.Pool], s)
		}
	}
	var all []*slot
	for _, pool := range byPool {
		slices.SortFunc(pool, func(a, b *slot) int { return cmp.Compare(a.place, b.place) })
		pace := 1
		for _, s := range pool {
			pace = max(pace, s.lead.Pace)
		}
		for i, s := range pool {
			s.place, s.node.Pool, s.node.Batch = i, s.lead.Pool.Name, i/pace+1
		}
		all = append(all, pool...)
	}
	slices.SortFunc(all, func(a, b *slot) int {
		return cmp.Or(cmp.Compare(a.node.Batch, b.node.Batch), cmp.Compare(a.node.Pool, b.node.Pool),
			cmp.Compare(a.place, b.place), cmp.Compare(a.node.Name, b.node.Name))
	})

	nodes := make([]plan.NodeForecast, len(all))
	var batches [][]drain.Turn
	lastBatch := 0
	for i, s := range all {
		nodes[i] = s.node
		if !simulated(s.lead) {
			continue
		}
		if s.node.Batch != lastBatch {
			batches, lastBatch = append(batches, nil), s.node.Batch
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], s.turn)
	}
	return nodes, batches
}

// places orders the nodes of each pool as its widest rollout does, and then as the next.
func places(effects []rule.Effect) map[rule.Pool]map[string]int {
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
			if _, placed := pool[turn.Node]; !placed {
				pool[turn.Node] = len(pool)
			}
		}
	}
	return byPool
}

func slots(effects []rule.Effect) map[string]*slot {
	byNode := map[string]*slot{}
	for _, effect := range effects {
		for r := range effect.Rollouts {
			rollout := &effect.Rollouts[r]
			for _, turn := range rollout.Turns {
				s := byNode[turn.Node]
				if s == nil {
					s = &slot{node: plan.NodeForecast{Name: turn.Node, MovedPods: []plan.Ref{}}}
					byNode[turn.Node] = s
				}
				s.addCause(plan.Cause{Object: effect.Object, Action: rollout.Action})
				if s.lead == nil || s.yieldsTo(rollout, turn) {
					s.lead, s.turn = rollout, turn
				}
			}
		}
	}
	return byNode
}

// addCause relies on the causes of one object coming together.
func (s *slot) addCause(cause plan.Cause) {
	s.node.Action = rule.Strongest(s.node.Action, cause.Action)
	if n := len(s.node.Causes); n > 0 && s.node.Causes[n-1].Object == cause.Object {
		s.node.Causes[n-1].Action = rule.Strongest(s.node.Causes[n-1].Action, cause.Action)
		return
	}
	s.node.Causes = append(s.node.Causes, cause)
}

// yieldsTo prefers what can be simulated, then a node that goes for good, then
// the stronger action, and then the faster pace.
func (s *slot) yieldsTo(rollout *rule.Rollout, turn drain.Turn) bool {
	if simulated(rollout) != simulated(s.lead) {
		return simulated(rollout)
	}
	if forGood(turn) != forGood(s.turn) {
		return forGood(turn)
	}
	return cmp.Or(rollout.Action.Compare(s.lead.Action), cmp.Compare(rollout.Pace, s.lead.Pace)) > 0
}

func forGood(turn drain.Turn) bool { return turn.Fate == drain.Removed || turn.Fate == drain.Lost }

func simulated(rollout *rule.Rollout) bool {
	return rollout.Action.Disrupts() && rollout.Action != plan.NodeUnknown && !rollout.Elsewhere
}
