package drain

import (
	"fmt"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// maxBlockers bounds the blockers that are explained, since each takes a pass over the nodes.
const maxBlockers = 50

// The reasons of blockers.
const (
	reasonNoSlack         = "BudgetExhausted"
	reasonUnusableBudget  = "BudgetUnusable"
	reasonMultipleBudgets = "MultipleBudgets"
	reasonUnschedulable   = "ReplacementUnschedulable"
	reasonPullFails       = "ImagePullFails"
	reasonUnready         = "PodNotReady"
	reasonNotReplaced     = "PodNotReplaced"
	reasonNodeNotReady    = "NodeNotReady"
	reasonFinalizer       = "Finalizer"
	reasonDoNotDisrupt    = "DoNotDisrupt"
)

// record is what happened in one trial.
type record struct {
	blocks []*block
	// unexplained counts the blocks past maxBlockers.
	unexplained int
	outages     []outage
	stranded    []plan.StrandedPod
	moves       []move
	departures  []departure
	preemptions []string
}

// block is a point at which a drain was stuck.
type block struct {
	plan.Blocker
	pod  *podInfo
	node *nodeInfo
	// budget is nil if something else is in the way.
	budget *budgetInfo
	// pull is set when a failing pull is the root cause.
	pull *pullFault
	// unlikely is set unless it came about in the likeliest trial.
	unlikely bool
}

type outage struct {
	group *group
	node  *node
	// forced is set if it came only because a budget was loosened.
	forced *budgetInfo
}

type move struct {
	pod  *podInfo
	node *node
}

// departure is a pod that a taint evicts after some seconds.
type departure struct {
	pod     *pod
	node    *node
	seconds int64
}

func (r *record) stuck() bool { return len(r.blocks) > 0 }

func (w *world) recordMove(p *pod) {
	if p.role != terminatingPod {
		w.record.moves = append(w.record.moves, move{p.podInfo, p.node})
	}
}

func (w *world) recordOutage(g *group, last *pod) {
	g.outage = true
	lost := outage{group: g, node: w.turn}
	for _, b := range last.budgets {
		if w.budgets[b.id].blocked {
			lost.forced = b
		}
	}
	w.record.outages = append(w.record.outages, lost)
}

func (w *world) recordPreemption(victim, by *pod) {
	if w.started {
		w.record.preemptions = append(w.record.preemptions, fmt.Sprintf("%s (for %s)", shortName(victim.ref), shortName(by.ref)))
	}
}

// newBlock returns nil once enough blockers have been explained.
func (w *world) newBlock(p *pod) *block {
	if len(w.record.blocks) == maxBlockers {
		w.record.unexplained++
		return nil
	}
	b := &block{pod: p.podInfo, node: p.node.nodeInfo, unlikely: w.trial > 0 || w.remedy.budgets != nil}
	b.Node, b.Pod = p.node.name(), p.ref
	b.Chain = []string{fmt.Sprintf("draining %s must evict %s", b.Node, p.title())}
	w.record.blocks = append(w.record.blocks, b)
	return b
}

func (b *block) because(reason string, links ...string) {
	b.Reason, b.Chain = reason, append(b.Chain, links...)
}

func (w *world) recordHindrance(p *pod, reason string) {
	b := w.newBlock(p)
	if b == nil {
		return
	}
	target := fmt.Sprintf("pod %s -n %s", word(p.ref.Name), word(p.ref.Namespace))
	switch reason {
	case reasonNodeNotReady:
		b.because(reason, fmt.Sprintf("%s is not Ready, so its pods never finish terminating", b.Node))
		b.Fix = fmt.Sprintf("Bring %s back first. If the machine is surely off, remove its pods by force: "+
			"kubectl delete pods -A --field-selector %s --force --grace-period=0", b.Node, word("spec.nodeName="+b.Node))
	case reasonFinalizer:
		b.because(reason, fmt.Sprintf("%s is stuck Terminating on the finalizer %s", p.ref, listOf(p.finalizers)))
		b.Fix = fmt.Sprintf(`Repair the controller of that finalizer, or remove it: kubectl patch %s --type merge -p '{"metadata":{"finalizers":null}}'`, target)
	case reasonDoNotDisrupt:
		b.because(reason, fmt.Sprintf("%s has the annotation karpenter.sh/do-not-disrupt", p.ref))
		b.Fix = fmt.Sprintf("Take the annotation out of the pod's template, or off the pod: kubectl annotate %s karpenter.sh/do-not-disrupt-", target)
	}
}

// recordBudgetBlock records the first block by each budget.
func (w *world) recordBudgetBlock(p *pod) {
	budgets := w.budgetsOf(p)
	last := budgets[len(budgets)-1]
	if last.blocked && (len(budgets) == 1 || last.terms.deleted) {
		return
	}
	b := w.newBlock(p)
	if b == nil {
		return
	}
	b.budget = last.budgetInfo
	switch {
	case len(budgets) > 1:
		var names []string
		for _, each := range budgets {
			names = append(names, each.ref.Name)
		}
		b.because(reasonMultipleBudgets, fmt.Sprintf("%s is under more than one PodDisruptionBudget (%s), which the Eviction API refuses",
			p.ref, strings.Join(names, ", ")))
	case last.terms.unusable:
		b.because(reasonUnusableBudget, fmt.Sprintf("%s never allows a disruption: %s", last.ref, last.unusable))
	default:
		w.explainExhausted(b, last, p)
	}
}
