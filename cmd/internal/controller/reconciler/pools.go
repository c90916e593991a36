package reconciler

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
)

// A rollout can take hours, and so outlast the sync that began it. The next sync has
// nothing to change, and would call the unit synced over a pool that is stuck.

var poolKind = schema.GroupKind{Group: "machineconfiguration.openshift.io", Kind: "MachineConfigPool"}

// poolsRolledBy returns the pools that a change sets rolling.
func (run *run) poolsRolledBy(object plan.Ref) map[plan.Ref]bool {
	forecast := run.plan.Forecast
	if !slices.ContainsFunc(forecast.Disruptions, func(d plan.Disruption) bool { return d.Object == object }) {
		return nil
	}
	// Outside OpenShift, a node's pool is of some other kind.
	if _, err := run.r.Cluster.Resource(run.ctx, poolKind.WithVersion("")); meta.IsNoMatchError(err) {
		return nil
	}
	pools := map[plan.Ref]bool{}
	for _, node := range forecast.Nodes {
		if node.Pool != "" && node.Action.Disrupts() {
			pools[plan.Ref{Group: poolKind.Group, Kind: poolKind.Kind, Name: node.Pool}] = true
		}
	}
	return pools
}

func poolsAmong(objects []plan.ObjectHealth) map[plan.Ref]bool {
	pools := map[plan.Ref]bool{}
	for _, object := range objects {
		if object.Object.GroupKind() == poolKind {
			pools[object.Object] = true
		}
	}
	return pools
}

// rollingPools go in the status of a sync under way, where the next leader finds them.
func (u *unit) rollingPools() []plan.ObjectHealth {
	u.mu.Lock()
	defer u.mu.Unlock()
	var pools []plan.ObjectHealth
	for _, pool := range slices.SortedFunc(maps.Keys(u.pools), plan.Ref.Compare) {
		pools = append(pools, plan.ObjectHealth{Object: pool, Status: string(health.Progressing), Reason: "RollingOut", Message: "has not been seen to finish its rollout"})
	}
	return pools
}

// withUnfinishedPools adds the pools that are still rolling, and forgets the others.
func (run *run) withUnfinishedPools(unhealthy []plan.ObjectHealth) []plan.ObjectHealth {
	listed := poolsAmong(unhealthy)
	for _, pool := range run.unit.rollingPools() {
		if listed[pool.Object] {
			continue
		}
		request := engine.HealthRequest{Names: []string{poolKind.String() + "/" + pool.Object.Name}}
		if found, err := run.engine(nil).Health(run.ctx, request); err == nil {
			pool = found[0]
		}
		if status := health.Status(pool.Status); !status.OK() && status != health.Missing {
			unhealthy = append(unhealthy, pool)
		}
	}
	run.unit.mu.Lock()
	defer run.unit.mu.Unlock()
	run.unit.pools = poolsAmong(unhealthy)
	return unhealthy
}
