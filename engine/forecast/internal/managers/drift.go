package managers

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/drain"
	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

const doNotDisrupt = "karpenter.sh/do-not-disrupt"

// drift is Karpenter's replacement of the nodes of one NodePool.
type drift struct {
	// pool is the NodePool after the change, and earlier is the NodePool from which the current nodes were made.
	pool, earlier rule.Object
	nodes         []*corev1.Node
	now           time.Time
}

func karpenterPool(name string) rule.Pool { return rule.Pool{Kind: nodePoolKind.Kind, Name: name} }

// start adds the replacement of some of the pool's nodes to an effect.
func (d drift) start(e *rule.Effect, drifted []*corev1.Node) {
	name := d.pool.Text("metadata.name")
	pinned := func(node *corev1.Node) bool { return node.Annotations[doNotDisrupt] == "true" }
	last := rule.Filter(drifted, pinned)
	drifted = append(slices.DeleteFunc(slices.Clone(drifted), pinned), last...)
	turns := rule.Turns(drifted, drain.Surged)
	forced := d.earlier.Text("spec.template.spec.terminationGracePeriod") != ""
	for i, node := range drifted {
		turns[i].Karpenter, turns[i].Forced, turns[i].Successor = true, forced, d.successor(node)
	}
	allowed, frozen := d.allowed()
	out := len(rule.Filter(d.nodes, func(node *corev1.Node) bool { return node.DeletionTimestamp != nil || !mco.Ready(node) }))
	e.Rollouts = append(e.Rollouts, rule.Rollout{Pool: karpenterPool(name), Action: e.Action, Turns: turns, BatchSize: max(allowed-out, 1)})

	if forced {
		e.Notes = append(e.Notes, fmt.Sprintf("NodePool %s has a terminationGracePeriod, after which Karpenter deletes the pods that block a drain", name))
	}
	if frozen {
		e.Notes = append(e.Notes, fmt.Sprintf("a scheduled budget of NodePool %s allows no replacement now, so they start when its window ends", name))
	}
	if e.Action == plan.NodeUnknown {
		return
	}
	if allowed <= out {
		e.Blockers = append(e.Blockers, rule.Blocker(turns[0].Node, "NodeBudgetExhausted",
			fmt.Sprintf("raise the budget in spec.disruption.budgets of NodePool %s to %d nodes or more", name, out+1),
			"Karpenter can replace no node of NodePool "+name,
			fmt.Sprintf("the NodePool's budget is %d nodes, and %d are already unready or being deleted", allowed, out)))
	}
	for _, node := range last {
		e.Blockers = append(e.Blockers, rule.Blocker(node.Name, "DoNotDisrupt",
			fmt.Sprintf("kubectl annotate node %s %s-", node.Name, doNotDisrupt),
			"Karpenter will not replace node "+node.Name, "the node is annotated "+doNotDisrupt))
	}
}

// successor returns a node's labels and taints as the pool's new template would set them.
func (d drift) successor(node *corev1.Node) *corev1.Node {
	const templateLabels = "spec.template.metadata.labels"
	next := &corev1.Node{}
	next.Labels = maps.Clone(node.Labels)
	for key := range d.earlier.Map(templateLabels) {
		delete(next.Labels, key)
	}
	maps.Copy(next.Labels, d.pool.StringMap(templateLabels))
	for _, requirement := range d.pool.Items(requirements) {
		key, operator, values := requirement.Text("key"), requirement.Text("operator"), requirement.Strings("values")
		value, has := next.Labels[key]
		switch listed := has && slices.Contains(values, value); {
		case operator == "In" && !listed && len(values) > 0:
			next.Labels[key] = values[0]
		case operator == "NotIn" && listed:
			next.Labels[key] = "not-" + value
		case operator == "DoesNotExist":
			delete(next.Labels, key)
		}
	}

	// Taints that others added to the old node are not carried over.
	next.Spec.Taints, _ = rule.Decode[[]corev1.Taint](d.pool.Field("spec.template.spec.taints"))
	return next
}

// allowed returns how many nodes Karpenter may replace at once. A scheduled budget of zero only delays the
// replacement, so it is not counted, and frozen is set.
func (d drift) allowed() (allowed int, frozen bool) {
	budgets := d.pool.Items("spec.disruption.budgets")
	if len(budgets) == 0 {
		budgets = []rule.Object{{}}
	}
	allowed = len(d.nodes) + 1
	for _, budget := range budgets {
		if reasons := budget.Strings("reasons"); len(reasons) > 0 && !slices.Contains(reasons, "Drifted") || !d.active(budget) {
			continue
		}
		limit := intstr.FromString("10%")
		if budget["nodes"] != nil {
			limit = intstr.Parse(fmt.Sprint(budget["nodes"]))
		}
		// As in Karpenter, a budget that cannot be parsed allows nothing.
		count, _ := intstr.GetScaledValueFromIntOrPercent(&limit, len(d.nodes), true)
		if count == 0 && budget.Text("schedule") != "" {
			frozen = true
			continue
		}
		allowed = min(allowed, count)
	}
	return allowed, frozen
}

// active reports whether a budget's window is open. A budget with no valid window is always active.
func (d drift) active(budget rule.Object) bool {
	schedule, scheduleErr := cron.ParseStandard("TZ=UTC " + budget.Text("schedule"))
	length, lengthErr := time.ParseDuration(budget.Text("duration"))
	if scheduleErr != nil || lengthErr != nil {
		return true
	}
	opens := schedule.Next(d.now.UTC().Add(-length))
	return !opens.IsZero() && !opens.After(d.now)
}
