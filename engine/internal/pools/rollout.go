// Package pools follows OpenShift's MachineConfigPools through a rollout.
//
// A pool's status is not enough for that. For some seconds after a change, it still says that the pool is updated,
// because it describes the previous config. So each pool is read before the write, and has finished only once it
// has moved on from that state.
package pools

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/clock"

	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

const (
	firstPoll = 250 * time.Millisecond
	// slowestPoll suits a rollout of hours; each poll lists the nodes.
	slowestPoll = 5 * time.Second
	// renderGrace is how long to wait for a new config, after a change that may not cause one. The operator takes
	// about 10 s.
	renderGrace = time.Minute
)

// Rollout is some pools that are rolling, or are about to.
type Rollout struct {
	state cluster.Reader
	clock clock.Clock
	// pools are in name order.
	pools []*follower
}

// Before notes where the pools stand. It must be called before the disruptive
// write, and returns nil if no MachineConfigPool is disrupted.
func Before(ctx context.Context, state cluster.Reader, clock clock.Clock, disruptions []plan.Disruption) (*Rollout, error) {
	causes := map[string][]plan.Disruption{}
	for _, disruption := range disruptions {
		for _, name := range disruption.MachineConfigPools {
			if disruption.Action.Disrupts() {
				causes[name] = append(causes[name], disruption)
			}
		}
	}
	if len(causes) == 0 {
		return nil, nil
	}
	views, err := read(ctx, state)
	if err != nil {
		return nil, fmt.Errorf("cannot read the MachineConfigPools, to follow their rollout: %w", err)
	}
	rollout := &Rollout{state: state, clock: clock}
	for name, disruptions := range causes {
		rollout.add(newFollower(name, views[name], disruptions, clock.Now()))
	}
	return rollout, nil
}

// Resume takes up what earlier runs recorded, and reads nothing yet. With
// mayRepair, a pool that is found degraded is still worth waiting for.
func Resume(state cluster.Reader, clock clock.Clock, records []inventory.Rollout, mayRepair bool) *Rollout {
	rollout := &Rollout{state: state, clock: clock}
	for _, record := range records {
		rollout.add(&follower{record: record, resumed: true, mustRender: true, adoptsFaults: mayRepair, last: notRead})
	}
	return rollout
}

// Clone returns a copy that can be followed without affecting r.
func (r *Rollout) Clone() *Rollout {
	clone := &Rollout{state: r.state, clock: r.clock}
	for _, pool := range r.pools {
		copied := *pool
		copied.record.Causes, copied.oldFaults = slices.Clone(pool.record.Causes), slices.Clone(pool.oldFaults)
		clone.pools = append(clone.pools, &copied)
	}
	return clone
}

// Keep drops the causes that were not written, and the pools that then have no cause.
func (r *Rollout) Keep(made func(cause plan.Ref) bool) {
	r.pools = slices.DeleteFunc(r.pools, func(pool *follower) bool {
		pool.record.Causes = slices.DeleteFunc(pool.record.Causes, func(cause plan.Ref) bool { return !made(cause) })
		return len(pool.record.Causes) == 0
	})
}

// Add makes a later rollout part of this one. Following either then counts for both.
func (r *Rollout) Add(later *Rollout) {
	for _, pool := range later.pools {
		r.add(pool)
	}
}

func (r *Rollout) add(pool *follower) {
	at, known := slices.BinarySearchFunc(r.pools, pool.record.Pool, func(f *follower, name string) int { return strings.Compare(f.record.Pool, name) })
	if !known {
		r.pools = slices.Insert(r.pools, at, pool)
		return
	}
	if earlier := r.pools[at]; earlier.last.status != health.Healthy {
		causes := slices.Concat(earlier.record.Causes, pool.record.Causes)
		slices.SortFunc(causes, plan.Ref.Compare)
		pool.record.Causes = slices.Compact(causes)
	}
	r.pools[at] = pool
}

// Check looks at the pools once. It sends no request if all have finished.
func (r *Rollout) Check(ctx context.Context) { r.poll(ctx, func(string) {}) }

// Follow blocks until each pool has finished or failed, the deadline passes, or ctx ends.
func (r *Rollout) Follow(ctx context.Context, deadline time.Time, report func(string)) {
	// The deadline also bounds a request that hangs.
	ctx, cancel := context.WithTimeout(ctx, deadline.Sub(r.clock.Now()))
	defer cancel()
	for _, pool := range r.rolling() {
		if !pool.followed && !pool.last.final {
			report(fmt.Sprintf(`following MachineConfigPool %[1]s; to pause it: kubectl patch machineconfigpool %[1]s --type merge -p '{"spec":{"paused":true}}'`, pool.record.Pool))
		}
		pool.followed = true
	}
	for delay := firstPoll; r.clock.Now().Before(deadline) && !r.poll(ctx, report); delay = min(delay*5/4, slowestPoll) {
		select {
		case <-ctx.Done():
			return
		case <-r.clock.After(delay):
		}
	}
}

func (r *Rollout) rolling() []*follower {
	return slices.DeleteFunc(slices.Clone(r.pools), func(pool *follower) bool { return pool.last.status == health.Healthy })
}

// poll reports whether there is nothing left to wait for.
func (r *Rollout) poll(ctx context.Context, report func(string)) bool {
	rolling := r.rolling()
	if len(rolling) == 0 {
		return true
	}
	views, err := read(ctx, r.state)
	// A request can give up on the deadline a moment before ctx reports it.
	if deadline, set := ctx.Deadline(); ctx.Err() != nil || set && time.Now().After(deadline) {
		return false
	}
	over := true
	for _, pool := range rolling {
		was := pool.last.message
		if err != nil {
			// The API server comes and goes while the control plane reboots.
			pool.last = poolStatus{status: health.Unknown, reason: "Unreadable", message: "cannot be read: " + err.Error()}
		} else {
			pool.last = pool.judge(views[pool.record.Pool], r.clock.Since(pool.record.Since) > renderGrace)
		}
		if pool.last.message != was {
			report(fmt.Sprintf("MachineConfigPool %s: %s", pool.record.Pool, pool.last.message))
		}
		over = over && pool.last.final
	}
	return over
}

// Unfinished is a pool that has not been seen to finish.
type Unfinished struct {
	plan.ObjectHealth
	// Final is set when waiting would change nothing, and Followed once Follow has waited for it.
	Final, Followed bool
	// Record lets a later run Resume.
	Record inventory.Rollout
}

// Unfinished returns the pools that had not finished when they were last read.
func (r *Rollout) Unfinished() []Unfinished {
	var left []Unfinished
	for _, pool := range r.rolling() {
		left = append(left, Unfinished{
			ObjectHealth: plan.ObjectHealth{
				Object: Ref(pool.record.Pool),
				Status: string(pool.last.status), Reason: pool.last.reason, Message: pool.last.message,
			},
			Final: pool.last.final, Followed: pool.followed, Record: pool.record,
		})
	}
	return left
}

// Causes returns the objects that set the pool rolling, and the pool itself.
func (u Unfinished) Causes() []plan.Ref { return append(slices.Clone(u.Record.Causes), u.Object) }

// HealthOfCauses returns the health of the unfinished pools, by the objects that set
// them rolling. Such an object is not healthy until its pools have finished.
//
// pending reports whether an object has a change that is not complete, and
// unwritten whether that change has not even been written.
func (r *Rollout) HealthOfCauses(pending, unwritten func(plan.Ref) bool) map[plan.Ref]health.Result {
	results := map[plan.Ref]health.Result{}
	for _, pool := range r.Unfinished() {
		// If this sync changes one of the causes again, that may be the repair. It must not wait for the other causes.
		if !pool.Followed && slices.ContainsFunc(pool.Record.Causes, func(ref plan.Ref) bool { return ref != pool.Object && unwritten(ref) }) {
			continue
		}
		for _, ref := range pool.Causes() {
			// Of several pools, one that has failed for good is the one to report.
			if _, has := results[ref]; !pending(ref) && (!has || pool.Final) {
				results[ref] = health.Result{Status: health.Status(pool.Status), Reason: pool.Reason, Message: pool.Object.String() + ": " + pool.Message, Final: pool.Final}
			}
		}
	}
	return results
}

// view is a pool and its nodes at one moment. It is zero for a pool that does not exist.
type view struct {
	pool  *mco.Pool
	nodes []*corev1.Node
}

func read(ctx context.Context, state cluster.Reader) (map[string]view, error) {
	pools, err := cluster.List[mco.Pool](ctx, state, mco.PoolKind, "")
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	// The nodes only add detail, so a user who may not list them can still follow the pools.
	nodes, _ := cluster.List[corev1.Node](ctx, state, kinds.Node, "")
	members := map[*mco.Pool][]*corev1.Node{}
	for _, node := range nodes {
		pool, _ := mco.PoolOf(node, pools, mco.Version{})
		members[pool] = append(members[pool], node)
	}
	views := map[string]view{}
	for _, pool := range pools {
		views[pool.Name] = view{pool: pool, nodes: members[pool]}
	}
	return views, nil
}

// Ref names a pool as an object.
func Ref(pool string) plan.Ref {
	return plan.Ref{Group: mco.Group, Kind: mco.PoolKind.Kind, Name: pool}
}
