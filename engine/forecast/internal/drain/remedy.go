package drain

import "slices"

// remedy is a change to the cluster or to the rollout, to be tried out before it is suggested.
type remedy struct {
	budgets map[*budgetInfo]budgetTerms
	// morePods are further replicas of one workload.
	morePods []*podInfo
	// moreNode is a node of which there is to be one more.
	moreNode *nodeInfo
	// first is a node to update before the others. Pods are then steered to updated nodes.
	first string
	// credentialWorks lets every node pull.
	credentialWorks bool
}

func (r remedy) termsOf(b *budgetInfo) budgetTerms {
	if terms, changed := r.budgets[b]; changed {
		return terms
	}
	if len(r.morePods) > 0 && slices.Contains(r.morePods[0].budgets, b) {
		return b.terms(len(r.morePods))
	}
	return b.terms(0)
}

func (r remedy) reorder(batches [][]Turn) [][]Turn {
	if r.first == "" {
		return batches
	}
	reordered := [][]Turn{nil}
	for _, batch := range batches {
		var rest []Turn
		for _, turn := range batch {
			if turn.Node == r.first {
				reordered[0] = append(reordered[0], turn)
			} else {
				rest = append(rest, turn)
			}
		}
		reordered = append(reordered, rest)
	}
	return reordered
}

// steer deletes the pods that cannot pull, so that they are made again on an updated node.
func (w *world) steer() {
	for _, n := range w.nodes {
		for _, p := range slices.Clone(n.pods) {
			if p.role == replacedPod && !p.ready && w.pullFault(p.shape, n) != nil {
				w.remove(p)
			}
		}
	}
	w.settle()
}

// affords reports whether there is effort left for another trial, and spends it.
func (s *simulation) affords() bool {
	s.effort -= s.trialEffort()
	return s.effort >= 0 && s.ctx.Err() == nil
}

// cures reports whether, with a remedy, a budget blocks in no trial.
func (s *simulation) cures(b *budgetInfo, fix remedy) bool {
	for trial := range s.trials {
		if !s.affords() || s.play(fix, trial).budgets[b.id].blocked {
			return false
		}
	}
	return true
}

// confirmLoosening plays the rollout with the budgets loosened from the start,
// which moves pods differently, and loosens them further until nothing blocks.
func (s *simulation) confirmLoosening(found *findings) {
	for again := len(found.loosened) > 0; again; {
		again = false
		for trial := 0; trial < s.trials && s.affords(); trial++ {
			w := s.play(remedy{budgets: found.loosened}, trial)
			found.addBlocks(w)
			again = again || slices.ContainsFunc(w.budgets, func(b budget) bool { return b.blocked })
		}
	}
}
