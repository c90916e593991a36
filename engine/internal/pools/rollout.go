// Package pools follows OpenShift's MachineConfigPools through a rollout.
//
// A pool's status alone cannot do that: for some seconds after a change it still
// says "updated", of the config before. So the pools are read before the write,
// and one has finished only once it has moved on from there.
package pools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

const (
	firstPoll = 250 * time.Millisecond
	// slowestPoll suits a rollout of hours; each poll lists the nodes.
	slowestPoll = 5 * time.Second
	// renderGrace is how long a change that may make no difference is given to
	// show one. The operator takes some 10 s.
	renderGrace = time.Minute
)

// Rollout is the pools that a step is about to set rolling.
type Rollout struct {
	state cluster.Reader
	pools []*follower
}

// Before notes where the pools stand. It must be called before the disruptive
// write, and returns nil if the forecast disrupts no MachineConfigPool.
func Before(ctx context.Context, state cluster.Reader, forecast plan.Forecast) (*Rollout, error) {
	mustRender := map[string]bool{}
	for _, disruption := range forecast.Disruptions {
		if !disruption.Action.Disrupts() {
			continue
		}
		for _, name := range disruption.MachineConfigPools {
			mustRender[name] = mustRender[name] || surelyRenders(disruption)
		}
	}
	if len(mustRender) == 0 {
		return nil, nil
	}
	views, err := read(ctx, state)
	if err != nil {
		return nil, fmt.Errorf("cannot read the MachineConfigPools, to follow their rollout: %w", err)
	}
	rollout := &Rollout{state: state}
	for _, name := range slices.Sorted(maps.Keys(mustRender)) {
		rollout.pools = append(rollout.pools, newFollower(name, views[name], mustRender[name]))
	}
	return rollout, nil
}

// surelyRenders is false for a change that may leave the rendered config as it
// is: one that unpauses a pool or moves a node, or whose content is not known.
func surelyRenders(disruption plan.Disruption) bool {
	switch disruption.Object.Kind {
	case mco.PoolKind.Kind, mco.NodeKind.Kind, "ExternalSecret", "ClusterExternalSecret", "SealedSecret":
		return false
	}
	return disruption.Action != plan.NodeUnknown
}

// Follow blocks until each pool has finished or failed, or ctx ends. It returns
// those that did not finish.
func (r *Rollout) Follow(ctx context.Context, say func(string)) []plan.ObjectHealth {
	for _, pool := range r.pools {
		say(fmt.Sprintf(`following MachineConfigPool %[1]s; to pause it: kubectl patch machineconfigpool %[1]s --type merge -p '{"spec":{"paused":true}}'`, pool.name))
	}
	started := time.Now()
	for delay := firstPoll; !r.poll(ctx, time.Since(started) > renderGrace, say); delay = min(delay*5/4, slowestPoll) {
		select {
		case <-ctx.Done():
			return r.unfinished()
		case <-time.After(delay):
		}
	}
	return r.unfinished()
}

// poll reports whether there is nothing left to wait for.
func (r *Rollout) poll(ctx context.Context, graceOver bool, say func(string)) bool {
	views, err := read(ctx, r.state)
	if ctx.Err() != nil {
		return false
	}
	over := true
	for _, pool := range r.pools {
		if pool.last.final {
			continue
		}
		was := pool.last.message
		if err != nil {
			// The API server comes and goes while the control plane reboots.
			pool.last = standing{status: unknown, reason: "Unreadable", message: "cannot be read: " + err.Error()}
		} else {
			pool.last = pool.judge(views[pool.name], graceOver)
		}
		if pool.last.message != was {
			say(fmt.Sprintf("MachineConfigPool %s: %s", pool.name, pool.last.message))
		}
		over = over && pool.last.final
	}
	return over
}

func (r *Rollout) unfinished() []plan.ObjectHealth {
	var left []plan.ObjectHealth
	for _, pool := range r.pools {
		if pool.last.status != healthy {
			left = append(left, plan.ObjectHealth{
				Object: plan.Ref{Group: mco.Group, Kind: mco.PoolKind.Kind, Name: pool.name},
				Status: pool.last.status, Reason: pool.last.reason, Message: pool.last.message,
			})
		}
	}
	return left
}

// view is a pool and its nodes at one moment. It is zero for a pool that does not exist.
type view struct {
	pool  *mco.Pool
	nodes []*corev1.Node
}

func read(ctx context.Context, state cluster.Reader) (map[string]view, error) {
	pools, err := cluster.List[mco.Pool](ctx, state, mco.PoolKind, "")
	if err != nil {
		return nil, err
	}
	// Nodes only sharpen the picture, so a user who may not list them can still follow.
	nodes, _ := cluster.List[corev1.Node](ctx, state, mco.NodeKind, "")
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
