package openshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

// platform is what every trigger needs to know of the cluster.
type platform struct {
	world      *rule.World
	version    mco.Version
	versionErr error
	// before and after are the pools on each side of the changes.
	before, after layout
	policy        policy
	singleNode    bool

	// machineConfigs is read when first needed.
	machineConfigs *mergeSet[fragment]
}

// layout is the pools and their nodes.
type layout struct {
	// pools are in name order.
	pools    []*mco.Pool
	poolsErr error
	// members has the nodes of each pool, and poolOf the pool of each node, by name.
	members  map[string][]*corev1.Node
	poolOf   map[string]*mco.Pool
	nodesErr error
	// refused says which nodes the operator will not update, and why.
	refused []string
}

var errNoPools = errors.New("the cluster has none, so its nodes are managed from elsewhere")

// readPlatform reports false for a cluster that is provably not OpenShift.
func readPlatform(ctx context.Context, w *rule.World) (*platform, bool) {
	p := &platform{world: w}
	p.version, p.versionErr = mco.ReadVersion(ctx, w.Before)
	p.before = readLayout(ctx, w.Before, p.version)
	noPools := meta.IsNoMatchError(p.before.poolsErr) || errors.Is(p.before.poolsErr, errNoPools)
	if noPools && cluster.Absent(p.versionErr) {
		return nil, false
	}
	p.after = readLayout(ctx, w.After, p.version)
	if p.before.poolsErr != nil {
		// The existing pools could not be read, so those that the changes create would be an incomplete list.
		p.after = p.before
	}
	p.policy = readPolicy(ctx, w, p.version)
	p.singleNode = isSingleNode(ctx, w.Before)
	return p, true
}

func readLayout(ctx context.Context, side *rule.Side, version mco.Version) layout {
	l := layout{members: map[string][]*corev1.Node{}, poolOf: map[string]*mco.Pool{}}
	l.pools, l.poolsErr = cluster.List[mco.Pool](ctx, side, mco.PoolKind, "")
	if l.poolsErr == nil && len(l.pools) == 0 {
		l.poolsErr = errNoPools
	}
	if l.poolsErr != nil {
		return l
	}
	slices.SortFunc(l.pools, func(a, b *mco.Pool) int { return cmp.Compare(a.Name, b.Name) })
	var nodes []*corev1.Node
	nodes, l.nodesErr = side.Nodes(ctx)
	for _, node := range nodes {
		pool, err := mco.PoolOf(node, l.pools, version)
		if err != nil {
			l.refused = append(l.refused, fmt.Sprintf("node %s is not updated: %v", node.Name, err))
		} else if pool != nil {
			l.members[pool.Name] = append(l.members[pool.Name], node)
			l.poolOf[node.Name] = pool
		}
	}
	return l
}

func (l layout) pool(name string) *mco.Pool {
	if i := slices.IndexFunc(l.pools, func(pool *mco.Pool) bool { return pool.Name == name }); i >= 0 {
		return l.pools[i]
	}
	return nil
}

func isSingleNode(ctx context.Context, side *rule.Side) bool {
	if infrastructure, err := cluster.Get[rule.Object](ctx, side, infrastructureKind, "", "cluster"); err == nil {
		if topology := infrastructure.Text("status.controlPlaneTopology"); topology != "" {
			return topology == "SingleReplica"
		}
	}
	nodes, _ := side.Nodes(ctx)
	return len(nodes) == 1
}

// inPools returns a target for each pool that has differences. If the pools are not known, it calls differences
// once with nil.
func (p *platform) inPools(differences func(pool *mco.Pool) []difference) []target {
	pools := p.after.pools
	if p.after.poolsErr != nil {
		pools = []*mco.Pool{nil}
	}
	var targets []target
	for _, pool := range pools {
		if found := differences(pool); len(found) > 0 {
			targets = append(targets, target{pool: pool, differences: found})
		}
	}
	return targets
}

func (p *platform) inAllPools(differences ...difference) []target {
	return p.inPools(func(*mco.Pool) []difference { return differences })
}

// poolsSelecting returns a target for each pool that selects a MachineConfig with any of these sets of labels.
func (p *platform) poolsSelecting(sets []map[string]string, differences ...difference) []target {
	return p.inPools(func(pool *mco.Pool) []difference {
		if slices.ContainsFunc(sets, func(labels map[string]string) bool { return selectsConfig(pool, labels) }) {
			return differences
		}
		return nil
	})
}

// selectsConfig reports whether a pool selects a MachineConfig with these labels. An unknown pool is assumed to.
func selectsConfig(pool *mco.Pool, labels map[string]string) bool {
	return pool == nil || mco.Selects(pool.Spec.MachineConfigSelector, labels)
}

func role(name string) map[string]string { return map[string]string{roleLabel: name} }
