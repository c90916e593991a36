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
	// unusable is why the disruption controller cannot work it out, and so allows nothing.
	unusable string
	// guessed is a controller whose scale had to be taken from its pods.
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
			replicas, b.guessed = max(len(w.pods), w.asked), w
		}
		b.expected += replicas
	}
	// The disruption controller has seen the scales that we cannot.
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

// terms is what a budget demands, with some more replicas than there are now.
func (b *budgetInfo) terms(moreReplicas int) budgetTerms {
	terms := budgetTerms{alwaysAllow: b.alwaysAllow, unusable: b.unusable != ""}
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
		terms.desired = expected // the API server refuses such a value, so assume the worst of it
	}
	return terms
}

// rule is the budget as its author wrote it.
func (b *budgetInfo) rule() string {
	if b.maxUnavailable != nil {
		return "maxUnavailable: " + b.maxUnavailable.String()
	}
	return "minAvailable: " + b.minAvailable.String()
}

// budgetTerms are what a fix can change in a budget.
type budgetTerms struct {
	desired                        int
	alwaysAllow, unusable, deleted bool
}

// loosest allows whatever either allows.
func (t budgetTerms) loosest(other budgetTerms) budgetTerms {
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
	terms   budgetTerms
	healthy int
	pods    []*pod
	// blocked is set once it has stopped a drain, and been loosened to let the trial go on.
	blocked bool
}

func (b *budget) allowed() int {
	if b.terms.unusable {
		return 0
	}
	return max(0, b.healthy-b.terms.desired)
}

// budgetsOf leaves out those that a fix has deleted.
func (w *world) budgetsOf(p *pod) []*budget {
	var budgets []*budget
	for _, info := range p.budgets {
		budgets = append(budgets, &w.budgets[info.id])
	}
	return slices.DeleteFunc(budgets, func(b *budget) bool { return b.terms.deleted })
}

// mayEvict decides as the Eviction API does.
func (w *world) mayEvict(p *pod) bool {
	if !p.running || p.role == terminatingPod {
		return true
	}
	budgets := w.budgetsOf(p)
	if len(budgets) != 1 {
		return len(budgets) == 0
	}
	b := budgets[0]
	if !p.ready && (b.terms.alwaysAllow || b.healthy >= b.terms.desired && b.terms.desired > 0) {
		return true
	}
	return b.allowed() > 0
}

// loosenFor changes budgets by the least that brings a pod nearer to eviction.
func (w *world) loosenFor(p *pod) {
	budgets := w.budgetsOf(p)
	b := budgets[len(budgets)-1]
	b.blocked = true
	switch {
	case len(budgets) > 1:
		b.terms.deleted = true
	case !p.ready:
		b.terms.alwaysAllow = true
	default:
		b.terms.desired, b.terms.unusable = b.healthy-1, false
	}
}
