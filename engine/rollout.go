package engine

import (
	"context"
	"slices"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/pools"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
)

// checkPoolsEvery is how often a waiting run looks at the rollouts of earlier ones.
const checkPoolsEvery = 2 * time.Second

// resumeRollout takes up the pools that earlier runs left rolling. It does not
// wait for them, since this run may hold their repair.
func (d *draft) resumeRollout(ctx context.Context) {
	d.rollout = pools.Resume(d.state, d.inventory.Rollouts(), slices.ContainsFunc(d.members, (*member).changes))
	d.checkRollout(ctx)
}

func (d *draft) checkRollout(ctx context.Context) {
	d.rollout.Check(ctx)
	d.rolloutChecked = time.Now()
	d.noteRollout()
}

// noteRollout records the pools that have not finished. Until they have, what
// set them rolling has their health in place of its own.
func (d *draft) noteRollout() {
	for _, m := range d.members {
		m.rolling = false
	}
	var records []inventory.Rollout
	for _, pool := range d.rollout.Unfinished() {
		records = append(records, pool.Record)
		causes := d.causesOf(pool)
		if !pool.Followed && slices.ContainsFunc(causes, func(m *member) bool { return m.Ref != pool.Object && m.pending() && !m.deleting }) {
			continue // taking one cause back must not have to wait for the others
		}
		for _, m := range causes {
			if !m.pending() && (!m.rolling || pool.Final) {
				m.rolling = true
				m.health = health.Result{Status: health.Status(pool.Status), Reason: pool.Reason, Message: pool.Object.String() + ": " + pool.Message, Final: pool.Final}
			}
		}
	}
	d.inventory.SetRollouts(records)
}

// causesOf returns the members that set a pool rolling, and the pool if it is one.
func (d *draft) causesOf(pool pools.Unfinished) []*member {
	var causes []*member
	for _, ref := range append(slices.Clone(pool.Record.Causes), pool.Object) {
		if m := d.byRef[ref]; m != nil {
			causes = append(causes, m)
		}
	}
	return causes
}

// forecastOf leaves out the disruptions of later steps, whose pools will not move yet.
func (r *run) forecastOf(batch []*member) plan.Forecast {
	f := r.forecast
	f.Disruptions = slices.DeleteFunc(slices.Clone(f.Disruptions), func(d plan.Disruption) bool {
		return !slices.Contains(batch, r.byRef[d.Object])
	})
	return f
}

// follow waits for the nodes to take a step's disruptive changes.
func (r *run) follow(ctx context.Context, started *pools.Rollout, batch []*member) {
	written := slices.DeleteFunc(slices.Clone(batch), func(m *member) bool { return !m.Disruptive || m.writtenAt.IsZero() })
	started.Keep(func(cause plan.Ref) bool { return slices.Contains(written, r.byRef[cause]) })
	r.rollout.Add(started)
	r.noteRollout()
	later := r.graph.Dependents(nodesOf(written), true)
	isLastWait := !slices.ContainsFunc(r.members, func(m *member) bool { return later[m.node] && m.pending() && !m.GoesLast() })
	if len(written) == 0 || r.request.NoWait && isLastWait {
		return
	}
	// The rollout may outlast this process.
	if err := r.save(ctx); err != nil {
		r.notice("%v", err)
	}
	r.awaitPools(ctx, started)
}

// awaitRollout is the last wait for the pools that no member was waiting for,
// such as those that a deletion set rolling in an earlier run.
func (r *run) awaitRollout(ctx context.Context) {
	if !r.request.NoWait && r.verdict == plan.Allowed && len(r.request.Only) == 0 && len(r.failures()) == 0 {
		r.awaitPools(ctx, r.rollout)
		r.refreshHealth()
	}
}

func (r *run) awaitPools(ctx context.Context, rollout *pools.Rollout) {
	ctx, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()
	defer r.idledSince(time.Now())
	rollout.Follow(ctx, func(message string) { r.notice("%s", message) })
	r.progressed = time.Now()
	r.noteRollout()
}

// stuckPools are those that the run waited for in vain.
func (r *run) stuckPools() []plan.ObjectHealth {
	var stuck []plan.ObjectHealth
	for _, pool := range r.rollout.Unfinished() {
		if pool.Followed || slices.ContainsFunc(r.causesOf(pool), func(m *member) bool { return slices.Contains(r.outlook.awaited, m) }) {
			stuck = append(stuck, pool.ObjectHealth)
		}
	}
	return stuck
}
