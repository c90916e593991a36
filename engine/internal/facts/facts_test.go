package facts_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/internal/facts"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

const upgrading = `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Namespace, metadata: {name: kube-system, labels: {env: prod}}}
- apiVersion: config.openshift.io/v1
  kind: ClusterVersion
  metadata: {name: version}
  status: {desired: {version: 4.7.13}, history: [{state: Partial, version: 4.7.13}, {state: Completed, version: 4.6.62}]}
- apiVersion: machineconfiguration.openshift.io/v1
  kind: MachineConfigPool
  metadata: {name: worker}
  spec: {paused: true, nodeSelector: {matchLabels: {role: worker}}}
  status: {machineCount: 1, conditions: [{type: NodeDegraded, status: "True"}, {type: Updating, status: "False"}]}
- {apiVersion: v1, kind: Node, metadata: {name: b, labels: {karpenter.sh/nodepool: spot}}, spec: {unschedulable: true}}
- {apiVersion: v1, kind: Node, metadata: {name: a, labels: {role: worker}}, status: {conditions: [{type: Ready, status: "True"}]}}
`

func TestRead(t *testing.T) {
	state, err := cluster.ReadSnapshot(strings.NewReader(upgrading))
	if err != nil {
		t.Fatal(err)
	}
	want := plan.Cluster{
		Versions: plan.Versions{OpenShift: "4.6.62"},
		Labels:   map[string]string{"env": "prod"},
		Nodes: []plan.Node{
			{Name: "a", Pool: "worker", Labels: map[string]string{"role": "worker"}, Ready: true},
			{Name: "b", Pool: "spot", Labels: map[string]string{"karpenter.sh/nodepool": "spot"}, Unschedulable: true},
		},
		Pools:   []plan.Pool{{Name: "worker", Nodes: 1, Paused: true, Degraded: true}},
		Unknown: []string{},
	}
	if got := facts.Read(t.Context(), state, true); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	want.Nodes, want.Pools, want.Unknown = []plan.Node{}, []plan.Pool{}, []string{"nodes", "pools"}
	if got := facts.Read(t.Context(), state, false); !reflect.DeepEqual(got, want) {
		t.Errorf("without nodes, got %+v", got)
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	got := facts.Read(t.Context(), &cluster.Snapshot{}, true)
	if want := []string{"labels", "versions", "nodes", "pools"}; !reflect.DeepEqual(got.Unknown, want) {
		t.Errorf("got %q, want %q", got.Unknown, want)
	}
}
