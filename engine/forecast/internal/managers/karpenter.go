package managers

import (
	"bytes"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/drain"
	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

var (
	nodePoolKind  = schema.GroupKind{Group: "karpenter.sh", Kind: "NodePool"}
	nodeClassKind = schema.GroupKind{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass"}
)

const (
	nodePoolLabel = "karpenter.sh/nodepool"
	requirements  = "spec.template.spec.requirements"
)

// Karpenter is the rule.Rule for NodePools and EC2NodeClasses.
func Karpenter(ctx context.Context, w *rule.World) []rule.Effect {
	var effects []rule.Effect
	for _, c := range w.Of(nodePoolKind) {
		effects = append(effects, nodePool(ctx, w, c))
	}
	for _, c := range w.Of(nodeClassKind) {
		if !c.Deleted() {
			effects = append(effects, nodeClass(ctx, w, c))
		}
	}
	return effects
}

func poolNodes(ctx context.Context, w *rule.World, name string) ([]*corev1.Node, error) {
	nodes, err := w.Before.Selected(ctx, labels.SelectorFromSet(labels.Set{nodePoolLabel: name}))
	slices.SortFunc(nodes, rule.OldestFirst)
	return nodes, err
}

func hasKarpenterNodes(ctx context.Context, w *rule.World) bool {
	nodes, _ := w.Before.Nodes(ctx)
	return slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return node.Labels[nodePoolLabel] != "" })
}

func nodePool(ctx context.Context, w *rule.World, c *rule.Change) rule.Effect {
	exempt := []string{"limits", "weight", "disruption"}
	if !c.Deleted() && len(c.TouchedBelow("spec", exempt...)) == 0 {
		return rule.Harmless(c.Object)
	}
	c = w.WithLiveFields(ctx, c)
	nodes, err := poolNodes(ctx, w, c.Object.Name)
	if len(nodes) == 0 && (err == nil || c.Old == nil) {
		return rule.Harmless(c.Object)
	}
	e := rule.Effect{Object: c.Object, Action: plan.NodeReplace}
	drifted := nodes
	switch fields, others := templateDrift(c), c.TouchedBelow("spec", append(exempt, "template")...); {
	case c.Deleted():
		e.Action, e.Message = plan.NodeDrain, "Karpenter drains and deletes all the nodes of a NodePool that goes, at once"
		e.Rollouts = []rule.Rollout{{Pool: karpenterPool(c.Object.Name), Action: e.Action, Turns: rule.Turns(nodes, drain.Removed), BatchSize: rule.AllAtOnce}}
	case len(fields) > 0:
		e.Message = "changes " + rule.FirstFew(fields) + ", so Karpenter replaces its nodes"
	case len(others) > 0:
		return unknown(c, "no rule covers "+rule.FirstFew(others))
	case !c.Touches(requirements):
		return rule.Harmless(c.Object)
	default:
		if drifted = rule.Filter(nodes, failsNewRequirements(c)); len(drifted) == 0 && err == nil {
			return rule.Harmless(c.Object)
		}
		e.Message = "changes its requirements, so Karpenter replaces the nodes that no longer fit"
	}
	if err != nil {
		e.Unreadable("the nodes", err)
	} else if !c.Deleted() {
		drift{pool: c.New, earlier: c.Old, nodes: nodes, now: w.Now}.start(&e, drifted)
		e.NoteRevert()
	}
	return e
}

// templateDrift returns the changed fields that make every node of a pool drift.
func templateDrift(c *rule.Change) []string {
	fields := slices.Concat(c.TouchedBelow("spec.template", "spec"), c.TouchedBelow("spec.template.spec", "requirements"))
	if c.Uncompared(requirements) {
		fields = append(fields, requirements)
	}
	return rule.Filter(fields, func(path string) bool { return c.Uncompared(path) || !reordered(c.Old.Field(path), c.New.Field(path)) })
}

// reordered reports whether two values are lists of the same items.
func reordered(a, b any) bool {
	sorted := func(value any) any {
		list, ok := value.([]any)
		if !ok {
			return value
		}
		return slices.SortedFunc(slices.Values(list), func(x, y any) int { return bytes.Compare(rule.Canonical(x), rule.Canonical(y)) })
	}
	return rule.Same(sorted(a), sorted(b))
}

// failsNewRequirements returns a predicate for the nodes that fail a requirement which the change adds.
func failsNewRequirements(c *rule.Change) func(*corev1.Node) bool {
	var added []corev1.NodeSelectorRequirement
	for _, item := range c.New.Items(requirements) {
		if !slices.ContainsFunc(c.Old.Items(requirements), func(old rule.Object) bool { return rule.Same(old, item) }) {
			added = append(added, corev1.NodeSelectorRequirement{
				Key: item.Text("key"), Operator: corev1.NodeSelectorOperator(item.Text("operator")), Values: item.Strings("values"),
			})
		}
	}
	selector, err := nodeaffinity.NewNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: added}}})
	// A requirement that is not understood may exclude any node.
	return func(node *corev1.Node) bool { return len(added) > 0 && (err != nil || !selector.Match(node)) }
}

func nodeClass(ctx context.Context, w *rule.World, c *rule.Change) rule.Effect {
	if len(c.TouchedBelow("spec", "ipPrefixCount")) == 0 {
		return rule.Harmless(c.Object)
	}
	c = w.WithLiveFields(ctx, c)
	changed := c.TouchedBelow("spec", "ipPrefixCount")
	fields := rule.Filter(changed, func(path string) bool { return !strings.HasSuffix(path, "SelectorTerms") })
	e := rule.Effect{Object: c.Object, Action: plan.NodeReplace, Message: "changes " + rule.FirstFew(fields) + ", so Karpenter replaces the nodes that use it"}
	if len(fields) == 0 {
		e = unknown(c, "changes "+rule.FirstFew(changed)+"; Karpenter replaces the nodes that the result no longer fits, which only AWS can tell")
	}
	pools, err := cluster.List[rule.Object](ctx, w.Before, nodePoolKind, "")
	// If a dump lacks the NodePools, it may lack this class too, so the class may not really be new.
	if err != nil && (c.Old != nil || hasKarpenterNodes(ctx, w)) {
		e.Unreadable("the NodePools", err)
	}
	for _, earlier := range pools {
		if earlier.Text("spec.template.spec.nodeClassRef.name") != c.Object.Name {
			continue
		}
		name, pool := earlier.Text("metadata.name"), *earlier
		if change := w.Find(plan.Ref{Group: nodePoolKind.Group, Kind: nodePoolKind.Kind, Name: name}); change != nil && !change.Deleted() {
			pool = w.WithLiveFields(ctx, change).New
		}
		if nodes, err := poolNodes(ctx, w, name); err != nil {
			e.Unreadable("the nodes", err)
		} else if len(nodes) > 0 {
			drift{pool: pool, earlier: *earlier, nodes: nodes, now: w.Now}.start(&e, nodes)
		}
	}
	if len(changed) == 0 || len(e.Rollouts) == 0 && !e.Partial {
		return rule.Harmless(c.Object)
	}
	e.NoteRevert()
	return e
}
