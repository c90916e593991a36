package executor

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/gitopsctl/gitopsctl/engine/internal/apply"
	"github.com/gitopsctl/gitopsctl/engine/internal/executor/state"
	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/planner"
	"github.com/gitopsctl/gitopsctl/engine/internal/pools"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// poolInterval is how often a waiting sync reads the pools that it is not following.
const poolInterval = 2 * time.Second

// poolFeed has the MachineConfigPools that the unit has set rolling, in this sync
// or an earlier one, and passes their health on to the state machine.
type poolFeed struct {
	draft   *planner.Draft
	state   *state.Machine
	clock   clock.Clock
	rollout *pools.Rollout
	// expected are the rollouts of writes that are about to be sent, or that may have gone through with no answer.
	// They are stored for the next sync, and not waited for in this one.
	expected  []*pools.Rollout
	checkedAt time.Time
}

// beforeWrite reads the pools that a batch will set rolling. It returns nil if there are none.
func (p *poolFeed) beforeWrite(ctx context.Context, reader cluster.Reader, forecast plan.Forecast, batch []int) (*pools.Rollout, error) {
	inBatch := sets.New(batch...)
	disruptions := slices.DeleteFunc(slices.Clone(forecast.Disruptions), func(d plan.Disruption) bool {
		node, known := p.draft.Graph.Node(d.Object)
		return !known || !inBatch.Has(node)
	})
	return pools.Before(ctx, reader, p.clock, disruptions)
}

// expect notes the rollout that a batch may start.
func (p *poolFeed) expect(started *pools.Rollout) { p.expected = append(p.expected, started.Clone()) }

// checkIfDue reads the pools, and reports whether it was time to.
func (p *poolFeed) checkIfDue(ctx context.Context) bool {
	if p.clock.Since(p.checkedAt) <= poolInterval {
		return false
	}
	p.rollout.Check(ctx)
	p.checkedAt = p.clock.Now()
	return true
}

// refresh gives the state machine the health of the unfinished pools, and returns their records for the inventory.
func (p *poolFeed) refresh() []inventory.Rollout {
	inPhase := func(matches func(state.Phase) bool) func(plan.Ref) bool {
		return func(ref plan.Ref) bool {
			node, known := p.draft.Graph.Node(ref)
			return known && matches(p.state.Status(node).Phase)
		}
	}
	byNode := map[int]health.Result{}
	for ref, result := range p.rollout.HealthOfCauses(inPhase(state.Phase.Pending), inPhase(state.Phase.Unwritten)) {
		if node, known := p.draft.Graph.Node(ref); known {
			byNode[node] = result
		}
	}
	p.state.SetPoolHealth(byNode, p.clock.Now())

	all := p.rollout.Clone()
	for _, expected := range p.expected {
		expected.Keep(func(cause plan.Ref) bool {
			node, _ := p.draft.Graph.Node(cause)
			status := p.state.Status(node)
			// A write that is retried until the timeout is one that the server may have taken.
			return status.Phase.Unwritten() || status.Phase == state.Failed && apply.RetryOf(status.Err) == apply.UntilTimeout
		})
		all.Add(expected.Clone())
	}
	var records []inventory.Rollout
	for _, pool := range all.Unfinished() {
		records = append(records, pool.Record)
	}
	return records
}

// stuck returns the unfinished pools that the sync followed, or that an awaited object set rolling.
func (p *poolFeed) stuck(awaited []int) []plan.ObjectHealth {
	isAwaited := func(ref plan.Ref) bool {
		node, known := p.draft.Graph.Node(ref)
		return known && slices.Contains(awaited, node)
	}
	var stuck []plan.ObjectHealth
	for _, pool := range p.rollout.Unfinished() {
		if pool.Followed || slices.ContainsFunc(pool.Causes(), isAwaited) {
			stuck = append(stuck, pool.ObjectHealth)
		}
	}
	return stuck
}

// notePools must follow every read of the pools.
func (e *execution) notePools() { e.inventory.SetRollouts(e.pools.refresh()) }

// followPools waits for the nodes to take the disruptive changes of a batch. started is what beforeWrite returned.
func (e *execution) followPools(ctx context.Context, started *pools.Rollout, batch []int) {
	var written []int
	causes := sets.New[plan.Ref]()
	for _, node := range batch {
		if o := e.draft.Objects[node]; o.Disruptive && e.state.Status(node).Phase.Written() {
			written = append(written, node)
			causes.Insert(o.Ref)
		}
	}
	started.Keep(causes.Has)
	e.pools.rollout.Add(started)
	e.notePools()
	if len(written) == 0 || e.options.NoWait && !e.anyChangeFollows(written) {
		return
	}
	e.awaitPools(ctx, started)
}

// anyChangeFollows reports whether a pending change comes after the given ones. It ignores the deletions that go
// last.
func (e *execution) anyChangeFollows(nodes []int) bool {
	for node := range e.draft.Graph.Successors(nodes) {
		if node < len(e.draft.Objects) && e.state.Pending(node) && !e.draft.Objects[node].GoesLast() {
			return true
		}
	}
	return false
}

// awaitRemainingPools waits for the pools whose rollout no object of this plan started, such as those that a
// deletion set rolling in an earlier sync.
func (e *execution) awaitRemainingPools(ctx context.Context) {
	if !e.options.NoWait && e.gate.decision.Verdict == plan.Allowed && len(e.draft.Request.Only) == 0 && !e.state.AnyFailed() {
		e.awaitPools(ctx, e.pools.rollout)
		e.refresh()
	}
}

func (e *execution) awaitPools(ctx context.Context, rollout *pools.Rollout) {
	started := e.clock.Now()
	rollout.Follow(ctx, e.deadline, e.options.Observer.Notice)
	e.idle += e.clock.Since(started)
	e.state.NoteProgress(e.clock.Now())
	e.notePools()
}
