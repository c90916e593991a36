package drain

import (
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

type budgetInfo struct {
	id                           int
	ref                          plan.Ref
	minAvailable, maxUnavailable *intstr.IntOrString
	alwaysAllow                  bool
	// expected is the summed scale of its pods' controllers.
	expected int
	// unusable is why the disruption controller cannot compute the budget. Such a budget allows no eviction.
	unusable string
	// guessed is a controller whose scale is not known, and was estimated by counting its pods.
	guessed *workload
}

func newBudgetInfo(id int, ref plan.Ref, object *policyv1.PodDisruptionBudget, pods []*podInfo) *budgetInfo {
	policy := object.Spec.UnhealthyPodEvictionPolicy
	b := &budgetInfo{
		id: id, ref: ref, minAvailable: object.Spec.MinAvailable, maxUnavailable: object.Spec.MaxUnavailable,
		alwaysAllow: policy != nil && *policy == policyv1.AlwaysAllow,
	}
	switch {
	case b.maxUnavailable == nil && b.minAvailable == nil:
		b.unusable = "it sets neither minAvailable nor maxUnavailable"
	case b.maxUnavailable != nil || b.minAvailable.Type == intstr.String:
		b.sumScales(pods, object)
	}
	return b
}

func (b *budgetInfo) sumScales(pods []*podInfo, object *policyv1.PodDisruptionBudget) {
	summed := map[*workload]bool{nil: true}
	for _, p := range pods {
		w := p.workload
		if summed[w] {
			continue
		}
		summed[w] = true
		replicas, known := w.replicas()
		if kind := w.ref.GroupKind(); kind == kinds.Job || kind == kinds.DaemonSet || kind == kinds.Node {
			b.unusable = fmt.Sprintf("it needs the scale of %s, which has none", w.ref)
		} else if !known {
			replicas, b.guessed = max(len(w.pods), w.replicaSetTotal), w
		}
		b.expected += replicas
	}
	// The budget's status reflects the scales that could not be read here, so prefer it to the estimate.
	if status := object.Status; b.guessed != nil && status.ObservedGeneration >= object.Generation {
		if c := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition); c != nil && c.Reason == policyv1.SyncFailedReason {
			b.unusable, b.guessed = "the disruption controller fails on it: "+c.Message, nil
		} else if status.ExpectedPods > 0 {
			b.expected, b.guessed = int(status.ExpectedPods), nil
		}
	}
	if b.expected == 0 && b.unusable == "" {
		b.unusable = "it needs the scale of its pods' controllers, and they have none"
	}
}

// limits returns what the budget requires if the workload gains moreReplicas replicas.
func (b *budgetInfo) limits(moreReplicas int) budgetLimits {
	terms := budgetLimits{alwaysAllow: b.alwaysAllow, unusable: b.unusable != ""}
	expected := b.expected + moreReplicas
	var err error
	switch {
	case terms.unusable:
	case b.maxUnavailable != nil:
		var unavailable int
		unavailable, err = intstr.GetScaledValueFromIntOrPercent(b.maxUnavailable, expected, true)
		terms.desired = max(0, expected-unavailable)
	default:
		terms.desired, err = intstr.GetScaledValueFromIntOrPercent(b.minAvailable, expected, true)
	}
	if err != nil {
		terms.desired = expected // The API server refuses such a value. Assume that it allows no eviction.
	}
	return terms
}

// specText returns the budget's setting as it appears in the manifest.
func (b *budgetInfo) specText() string {
	if b.maxUnavailable != nil {
		return "maxUnavailable: " + b.maxUnavailable.String()
	}
	return "minAvailable: " + b.minAvailable.String()
}

// budgetLimits are the parts of a budget that a fix can change.
type budgetLimits struct {
	desired                        int
	alwaysAllow, unusable, deleted bool
}

// loosest returns limits that allow every eviction that either allows.
func (t budgetLimits) loosest(other budgetLimits) budgetLimits {
	if t.unusable {
		t.desired = other.desired
	} else if !other.unusable {
		t.desired = min(t.desired, other.desired)
	}
	t.alwaysAllow, t.unusable, t.deleted = t.alwaysAllow || other.alwaysAllow, t.unusable && other.unusable, t.deleted || other.deleted
	return t
}

type budget struct {
	*budgetInfo
	limits  budgetLimits
	healthy int
	pods    []*pod
	// blocked is set once the budget has stopped a drain. It is then loosened so that the trial can go on.
	blocked bool
}

func (b *budget) allowed() int {
	if b.limits.unusable {
		return 0
	}
	return max(0, b.healthy-b.limits.desired)
}

// budgetsOf returns the budgets that cover a pod, except those that a fix has deleted.
func (ts *trialState) budgetsOf(p *pod) []*budget {
	var budgets []*budget
	for _, info := range p.budgets {
		budgets = append(budgets, &ts.budgets[info.id])
	}
	return slices.DeleteFunc(budgets, func(b *budget) bool { return b.limits.deleted })
}

// mayEvict decides as the Eviction API does.
func (ts *trialState) mayEvict(p *pod) bool {
	if !p.running || p.role == terminatingPod {
		return true
	}
	budgets := ts.budgetsOf(p)
	if len(budgets) != 1 {
		return len(budgets) == 0
	}
	b := budgets[0]
	if !p.ready && (b.limits.alwaysAllow || b.healthy >= b.limits.desired && b.limits.desired > 0) {
		return true
	}
	return b.allowed() > 0
}

// loosenFor makes the smallest change to a pod's budgets that removes one obstacle to its eviction.
func (ts *trialState) loosenFor(p *pod) {
	budgets := ts.budgetsOf(p)
	b := budgets[len(budgets)-1]
	b.blocked = true
	switch {
	case len(budgets) > 1:
		b.limits.deleted = true
	case !p.ready:
		b.limits.alwaysAllow = true
	default:
		b.limits.desired, b.limits.unusable = b.healthy-1, false
	}
}
