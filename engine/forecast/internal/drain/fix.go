package drain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// blockers words the blocks, each with the fixes that clear it in simulation, gentlest first.
func (s *simulation) blockers(found *findings, uncertain bool) []plan.Blocker {
	s.confirmLoosening(found)
	var blockers []plan.Blocker
	for _, b := range found.blocks {
		if b.budget != nil {
			b.Fix = s.fixFor(b, found)
		}
		if uncertain || b.unlikely {
			b.Chain[0] = "depending on where the scheduler puts pods, " + b.Chain[0]
		}
		b.Message = strings.Join(b.Chain, "; ")
		blockers = append(blockers, b.Blocker)
	}
	return blockers
}

func (s *simulation) fixFor(b *block, found *findings) string {
	var gentle, drastic []string
	switch {
	case b.pull != nil && b.pull.credential:
		gentle, drastic = s.credentialFixes(b)
	case b.Reason == reasonUnschedulable && s.cures(b.budget, remedy{moreNode: b.node}):
		gentle = []string{fmt.Sprintf("add a node like %s first", b.Node)}
	case b.Reason == reasonNoSlack || b.Reason == reasonUnready:
		gentle = s.scaleUp(b)
	}
	loosen := loosening(b.budget, found.loosened[b.budget], found.costs[b.budget])
	fix := strings.Join(slices.Concat(gentle, []string{loosen}, drastic), "; or ")
	return strings.ToUpper(fix[:1]) + fix[1:]
}

func (s *simulation) credentialFixes(b *block) (gentle, drastic []string) {
	works := s.cures(b.budget, remedy{credentialWorks: true})
	if s.model.pulls.credential == nil {
		if works {
			gentle = append(gentle, fmt.Sprintf("give the nodes a working credential for %s first", registryOf(b.pull.image)))
		}
		return gentle, nil
	}
	if works && b.pull.witness == (plan.Ref{}) {
		gentle = append(gentle, "keep the old credential valid until the rollout has finished")
	}
	if first := s.betterFirstNode(b); first != "" {
		gentle = append(gentle, fmt.Sprintf("update %s first, then delete the pods that cannot pull and keep pods to updated nodes "+
			"(new nodes get the new credential only once one node has been updated)", first))
	}
	if works {
		drastic = append(drastic, "as a last resort, write the new secret to /var/lib/kubelet/config.json on every node, "+
			"and touch /run/machine-config-daemon-force there so that the operator accepts it")
	}
	return gentle, drastic
}

// betterFirstNode tries the few nodes that hold the fewest of the budget's pods.
func (s *simulation) betterFirstNode(b *block) string {
	const tries = 4
	load := map[string]int{}
	for _, p := range s.model.pods {
		if p.ready && slices.Contains(p.budgets, b.budget) {
			load[p.nodeName]++
		}
	}
	turns := slices.Concat(s.batches...)
	slices.SortStableFunc(turns, func(x, y Turn) int { return load[x.Node] - load[y.Node] })
	for _, turn := range turns[:min(tries, len(turns))] {
		if s.cures(b.budget, remedy{first: turn.Node}) {
			return turn.Node
		}
	}
	return ""
}

func (s *simulation) scaleUp(b *block) []string {
	const mostReplicas = 3
	w := b.pod.workload
	if w == nil || !slices.Contains(scalableKinds, w.ref.GroupKind()) || b.pod.ailment != "" {
		return nil
	}
	if len(b.pod.shape.claims) > 0 && w.ref.GroupKind() != kinds.StatefulSet {
		return nil // its replicas would have to share a volume
	}
	var more []*podInfo
	for len(more) < mostReplicas {
		number := len(w.pods) + len(more)
		p := *b.pod
		p.ref, p.nodeName, p.ready, p.reshaped, p.shape = newPodRef(w, number), "", false, false, p.next
		if w.ref.GroupKind() == kinds.StatefulSet {
			p.ordinal = number
		}
		if more = append(more, &p); s.cures(b.budget, remedy{morePods: more}) {
			return []string{fmt.Sprintf("scale %s to %d replicas first", w.ref, number+1)}
		}
	}
	return nil
}

// loosening words a change to a budget, with the command that makes it.
func loosening(b *budgetInfo, terms budgetTerms, cost plan.Ref) string {
	target := fmt.Sprintf("pdb %s -n %s", word(b.ref.Name), word(b.ref.Namespace))
	if terms.deleted {
		return fmt.Sprintf("delete %s (`kubectl delete %s`)", b.ref, target)
	}
	var settings, patch []string
	was := b.terms(0)
	switch {
	case terms.unusable || terms.desired == was.desired && !was.unusable:
	case b.maxUnavailable != nil && !was.unusable:
		settings = append(settings, fmt.Sprintf("maxUnavailable: %d", b.expected-terms.desired))
		patch = append(patch, fmt.Sprintf(`"maxUnavailable":%d`, b.expected-terms.desired))
	default:
		settings = append(settings, fmt.Sprintf("minAvailable: %d", terms.desired))
		patch = append(patch, fmt.Sprintf(`"minAvailable":%d`, terms.desired))
		if b.maxUnavailable != nil {
			settings[0] += " in place of maxUnavailable"
			patch = append(patch, `"maxUnavailable":null`)
		}
	}
	if terms.alwaysAllow && !was.alwaysAllow {
		settings = append(settings, "unhealthyPodEvictionPolicy: AlwaysAllow")
		patch = append(patch, `"unhealthyPodEvictionPolicy":"AlwaysAllow"`)
	}
	text := fmt.Sprintf("set %s in %s", strings.Join(settings, " and "), b.ref)
	if cost != (plan.Ref{}) {
		text += fmt.Sprintf(", which lets %s go down for a while", cost)
	}
	return fmt.Sprintf("%s (`kubectl patch %s --type merge -p '{\"spec\":{%s}}'`)", text, target, strings.Join(patch, ","))
}
