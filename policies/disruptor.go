package policies

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/policies/internal/program"
)

// disruptor is a package under gitopsctl.disruptors. Its input is one change,
// with secret values masked.
type disruptor struct{ *kindRule }

type disruptorResult struct {
	Action         plan.NodeAction       `json:"action"`
	Message        string                `json:"message"`
	NodeSelector   *metav1.LabelSelector `json:"nodeSelector"`
	Pool           string                `json:"pool"`
	MaxUnavailable *intstr.IntOrString   `json:"maxUnavailable"`
}

func (s *Set) addDisruptor(ctx context.Context, pkg *program.Package) ([]*program.Query, error) {
	rule, err := s.newKindRule(ctx, pkg, "disruptor")
	if rule == nil {
		return nil, err
	}
	if rule.query.Reads.Clock() {
		return nil, fmt.Errorf("%s: a disruptor cannot ask for the time, since a plan must hold until it is carried out; use a gate's wait", pkg.Place)
	}
	s.disruptors = append(s.disruptors, disruptor{rule})
	return []*program.Query{rule.query}, nil
}

func (d disruptor) Effects(ctx context.Context, _ forecast.State, changes []forecast.Change) ([]forecast.Effect, error) {
	var effects []forecast.Effect
	for _, change := range changes {
		if !d.covers(change.Object.GroupKind()) {
			continue
		}
		var result *disruptorResult
		if err := d.set.evalInto(ctx, d.query, change.InputChange, time.Time{}, &result); err != nil {
			return nil, fmt.Errorf("policy %s, on %s: %w", d.Name(), change.Object, err)
		}
		if result == nil {
			continue
		}
		effect, err := d.effect(change.Object, result)
		if err != nil {
			return nil, fmt.Errorf("policy %s, on %s: %w", d.Name(), change.Object, wrongShape(d.query.Package, resultRule, err))
		}
		effects = append(effects, effect)
	}
	return effects, nil
}

func (d disruptor) effect(object plan.Ref, result *disruptorResult) (effect forecast.Effect, err error) {
	if result.Action.Compare(plan.NodeNone) < 0 {
		return effect, fmt.Errorf("its action is %q; use none, reload, restart, drain, reboot, replace or unknown", result.Action)
	}
	effect = forecast.Effect{
		Object: object, Action: result.Action, Message: cmp.Or(result.Message, "according to policy "+d.Name()),
		Pool: cmp.Or(result.Pool, d.Name()), MaxUnavailable: *intstr.ValueOrDefault(result.MaxUnavailable, intstr.FromInt32(1)),
	}
	if result.NodeSelector != nil {
		effect.Nodes, err = metav1.LabelSelectorAsSelector(result.NodeSelector)
	}
	return effect, err
}
