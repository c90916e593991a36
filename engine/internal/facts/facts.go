// Package facts gathers what a gate is told of the cluster.
package facts

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

// poolLabels name a node's pool on clusters without MachineConfigPools.
var poolLabels = []string{
	"karpenter.sh/nodepool",
	"eks.amazonaws.com/nodegroup",
	"cloud.google.com/gke-nodepool",
	"kubernetes.azure.com/agentpool",
}

// Read fills in all but the name and the Kubernetes version. What it cannot
// read it names in Unknown, as it does nodes and pools unless withNodes is set.
func Read(ctx context.Context, state cluster.Reader, withNodes bool) plan.Cluster {
	facts := plan.Cluster{Labels: map[string]string{}, Nodes: []plan.Node{}, Pools: []plan.Pool{}, Unknown: []string{}}
	note := func(what string, err error) {
		if err != nil && !cluster.Absent(err) {
			facts.Unknown = append(facts.Unknown, what)
		}
	}

	system, err := cluster.Get[corev1.Namespace](ctx, state, kinds.Namespace, "", "kube-system")
	if note("labels", err); err == nil {
		maps.Copy(facts.Labels, system.Labels)
	}
	version, err := mco.ReadVersion(ctx, state)
	note("versions", err)
	facts.Versions.OpenShift = version.String()

	if !withNodes {
		facts.Unknown = append(facts.Unknown, "nodes", "pools")
		return facts
	}
	nodes, err := cluster.List[corev1.Node](ctx, state, kinds.Node, "")
	note("nodes", err)
	pools, err := cluster.List[mco.Pool](ctx, state, mco.PoolKind, "")
	note("pools", err)
	for _, node := range nodes {
		facts.Nodes = append(facts.Nodes, describeNode(node, pools, version))
	}
	for _, pool := range pools {
		facts.Pools = append(facts.Pools, plan.Pool{
			Name: pool.Name, Nodes: pool.Status.MachineCount, Paused: pool.Spec.Paused,
			Updating: pool.Is("Updating"), Degraded: len(pool.Failures()) > 0,
		})
	}
	slices.SortFunc(facts.Nodes, func(a, b plan.Node) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(facts.Pools, func(a, b plan.Pool) int { return cmp.Compare(a.Name, b.Name) })
	return facts
}

func describeNode(node *corev1.Node, pools []*mco.Pool, version mco.Version) plan.Node {
	described := plan.Node{Name: node.Name, Labels: map[string]string{}, Ready: mco.Ready(node), Unschedulable: node.Spec.Unschedulable}
	maps.Copy(described.Labels, node.Labels)
	// A node that the operator refuses to place is in no pool.
	if pool, _ := mco.PoolOf(node, pools, version); pool != nil {
		described.Pool = pool.Name
	}
	for _, label := range poolLabels {
		described.Pool = cmp.Or(described.Pool, node.Labels[label])
	}
	return described
}
