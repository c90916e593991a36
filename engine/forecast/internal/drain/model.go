package drain

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// model is the cluster as the rollout will find it. It is read once and then
// never changed; each trial plays on a world of its own, built from it.
type model struct {
	now       time.Time
	nodes     []*nodeInfo
	pods      []*podInfo
	budgets   []*budgetInfo
	groups    []*groupInfo
	terms     []*term
	resources resourceNames
	pulls     pulls
	// admission has, by namespace, the admission checks that may stop an eviction or a replacement.
	admission map[string][]string
	// nodesChange is set when the earlier changes touch a node.
	nodesChange bool
	// notes say what could not be read and does not bear on whether a drain finishes.
	notes []string
}

// node returns nil for a name that no node has.
func (m *model) node(name string) *nodeInfo {
	at, found := slices.BinarySearchFunc(m.nodes, name, func(n *nodeInfo, name string) int { return cmp.Compare(n.name(), name) })
	if !found {
		return nil
	}
	return m.nodes[at]
}

type nodeInfo struct {
	// object holds the name and labels, in the form that the scheduler's helpers take.
	object      *corev1.Node
	zone        string
	allocatable []amount
	taints      []corev1.Taint
	cordoned    bool
	ready       bool
	images      map[string]bool
}

func (n *nodeInfo) name() string { return n.object.Name }

// podRole is how a drain treats a pod, and whether anything replaces it.
type podRole int

const (
	replacedPod podRole = iota
	barePod
	// residentPod is a DaemonSet's pod or a static one: drains leave it alone.
	residentPod
	terminatingPod
)

type podInfo struct {
	ref      plan.Ref
	labels   labels.Set
	role     podRole
	workload *workload
	// ordinal is its number in a StatefulSet.
	ordinal int
	// nodeName is empty for a pod that is not scheduled.
	nodeName string
	// shape is what it asks of a node, and next what its replacement will.
	shape, next *shape

	ready, running bool
	// ailment is why it is not ready, if a replacement would not be either.
	ailment string
	// unschedulable is set when the scheduler has found no node for it.
	unschedulable bool
	// reshaped is set when an earlier change replaces it with a pod that may not fit its node.
	reshaped bool

	finalizers []string
	// overdue is set for a pod that should have finished terminating by now.
	overdue      bool
	doNotDisrupt bool

	budgets []*budgetInfo
	groups  []*groupInfo
	// counted are the terms that match it.
	counted []*term
}

// workload is the controller at the top of a pod's owners.
type workload struct {
	ref plan.Ref
	// object is nil if it is not in the state, or of a kind that is not read.
	object *workloadObject
	pods   []*podInfo
	// asked is the summed scale of a Deployment's ReplicaSets.
	asked int
}

// replicas is its scale, if that is known.
func (w *workload) replicas() (count int, known bool) {
	if w.object == nil {
		return 0, false
	}
	if w.object.Spec.Replicas == nil {
		return 1, true
	}
	return *w.object.Spec.Replicas, true
}

// ordered reports whether it makes a pod only while those before it are ready.
func (w *workload) ordered() bool {
	return w.ref.GroupKind() == kinds.StatefulSet && (w.object == nil || w.object.Spec.PodManagementPolicy != "Parallel")
}

// groupInfo is a workload or an APIService: pods of which one must be ready.
type groupInfo struct {
	id  int
	ref plan.Ref
}
