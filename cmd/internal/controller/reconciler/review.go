package reconciler

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/gate"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/status"
	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

// observer is the run's gate, and shows each input to a function on the way.
type observer struct {
	gate.Guard
	see func(*plan.Input)
}

func (o observer) Check(ctx context.Context, input *plan.Input) ([]plan.Finding, error) {
	o.see(input)
	return o.Guard.Check(ctx, input)
}

func (run *run) engine(see func(*plan.Input)) *engine.Engine {
	guard := gate.Guard{Policies: run.policies, Manual: run.sync.Spec.Approval == api.Always, Removing: run.removing()}
	return run.r.Engine.WithOptions(engine.Options{
		Gate: observer{guard, see}, Assessors: run.policies.Set.Assessors(), Disruptors: run.policies.Set.Disruptors(),
		ClusterName: run.r.ClusterName,
	})
}

// look plans without writing, and says whether anything has drifted.
func (run *run) look() (p *plan.Plan, input *plan.Input, drifted bool, err error) {
	u := run.unit
	u.mu.Lock()
	pending := maps.Clone(u.pending)
	u.mu.Unlock()
	p, err = run.engine(func(seen *plan.Input) { input = seen }).Plan(run.ctx, run.request())
	if err != nil {
		return nil, nil, false, err
	}
	for _, change := range p.Changes {
		pending[change.Object] = pending[change.Object] || change.Stopped
	}
	return p, input, slices.ContainsFunc(input.Changes, func(c plan.InputChange) bool { return !pending[c.Object] && canDrift(c) }), nil
}

// canDrift is false for what a plan lists again while it is still under way: deletions and hooks.
func canDrift(change plan.InputChange) bool {
	annotations := (&unstructured.Unstructured{Object: change.After}).GetAnnotations()
	return change.After != nil && annotations["argocd.argoproj.io/hook"] == "" && annotations["helm.sh/hook"] == ""
}

// review reports whether a sync that has waited in vain would only do so again. Not
// repeating it keeps the status steady, and the unit free for the command line.
func (run *run) review() (status.State, bool) {
	last := run.unit.ledger.State()
	run.unit.mu.Lock()
	sameGoal := run.unit.planned == run.goal
	run.unit.mu.Unlock()
	if !sameGoal || run.requested || last.Reason != api.Unhealthy && last.Reason != api.Waiting {
		return status.State{}, false
	}
	p, input, drifted, err := run.look()
	if err != nil || drifted {
		return status.State{}, false
	}
	result := &engine.Result{Plan: p}
	for _, was := range last.Unhealthy {
		if is, known := run.healthOf(was.Object, input); known && !health.Status(is.Status).OK() {
			result.Unhealthy = append(result.Unhealthy, is)
		}
	}
	state := status.Ended(run.goal.Version, result, nil)
	return state, state.Reason == last.Reason && len(result.Unhealthy) >= len(last.Unhealthy)
}

// healthOf knows the unit's own objects, and the pools that it has set rolling.
func (run *run) healthOf(object plan.Ref, input *plan.Input) (_ plan.ObjectHealth, known bool) {
	found := input.Health
	if object.GroupKind() == mco.PoolKind {
		found, _ = run.engine(nil).Health(run.ctx, engine.HealthRequest{Names: []string{mco.PoolKind.String() + "/" + object.Name}})
		found = slices.DeleteFunc(found, func(pool plan.ObjectHealth) bool { return pool.Status == string(health.Missing) })
	}
	at := slices.IndexFunc(found, func(h plan.ObjectHealth) bool { return h.Object == object })
	if at < 0 {
		return plan.ObjectHealth{}, false
	}
	return found[at], true
}

// probe looks for drift while the run waits, and cancels the run if there is any:
// the next one repairs it, and takes up the wait.
func (run *run) probe() {
	defer func() {
		run.probing.Store(false)
		run.r.wake(run.unit.name, time.Now())
	}()
	defer run.survive(run.cancel)
	ticket := ticket{slots: run.r.slots, urgent: true}
	defer ticket.leave()
	if ticket.take(run.ctx) != nil {
		return
	}
	defer run.unit.rest(time.Now())
	switch _, _, drifted, err := run.look(); {
	case drifted:
		run.cancel()
	case err != nil:
		// The change that called for this look must not be forgotten.
		run.unit.mu.Lock()
		defer run.unit.mu.Unlock()
		run.unit.lookBy(time.Now().Add(invalidRetry), false)
	}
}

func refOf(object plan.Manifest) plan.Ref {
	return plan.RefOf(&unstructured.Unstructured{Object: object})
}
