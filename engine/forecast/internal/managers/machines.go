package managers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/drain"
	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// machineOwner is a kind that keeps a number of Machines, each of which becomes a node.
type machineOwner struct {
	kind schema.GroupKind
	// machineGroup is the API group of its Machines, which carry its name in label.
	machineGroup, label string
	// annotation, on a node, holds the owner's name and perhaps a suffix.
	annotation string
	// deletePolicy lists the paths of the field that says which Machines are deleted first.
	deletePolicy []string
}

var machineSet = machineOwner{
	kind:         schema.GroupKind{Group: "machine.openshift.io", Kind: "MachineSet"},
	machineGroup: "machine.openshift.io", label: "machine.openshift.io/cluster-api-machineset",
	annotation: "machine.openshift.io/machine", deletePolicy: []string{"spec.deletePolicy"},
}

// machine is one of an owner's Machines.
type machine struct {
	// node is "" for a Machine that has not become one.
	node    string
	created time.Time
	// deleteFirst is set for a Machine that is deleted first when its owner scales down.
	deleteFirst bool
}

// MachineSets is the rule.Rule for OpenShift's MachineSets. Their template is
// used only for new Machines.
func MachineSets(ctx context.Context, w *rule.World) []rule.Effect {
	var effects []rule.Effect
	for _, c := range w.Of(machineSet.kind) {
		effects = append(effects, machineSet.scaleDown(ctx, w, c))
	}
	return effects
}

// machines returns the Machines of an owner, oldest first.
func (o machineOwner) machines(ctx context.Context, w *rule.World, object plan.Ref) ([]machine, error) {
	all, err := cluster.List[rule.Object](ctx, w.Before, schema.GroupKind{Group: o.machineGroup, Kind: "Machine"}, object.Namespace)
	var machines []machine
	for _, m := range all {
		if m.StringMap("metadata.labels")[o.label] != object.Name || m.Field("metadata.deletionTimestamp") != nil {
			continue
		}
		created, _ := time.Parse(time.RFC3339, m.Text("metadata.creationTimestamp"))
		node, annotations := m.Text("status.nodeRef.name"), m.Map("metadata.annotations")
		machines = append(machines, machine{node: node, created: created, deleteFirst: node == "" || m.Text("status.phase") == "Failed" ||
			annotations[o.machineGroup+"/delete-machine"] != nil || annotations[o.machineGroup+"/cluster-api-delete-machine"] != nil})
	}
	if len(machines) == 0 {
		// A dump of nodes and pods has no Machines, but each node names its Machine in an annotation.
		nodes, _ := w.Before.Nodes(ctx)
		for _, node := range nodes {
			if o.ownsNode(node, object) {
				machines, err = append(machines, machine{node: node.Name, created: node.CreationTimestamp.Time}), nil
			}
		}
	}
	if len(machines) == 0 && err == nil {
		err = errors.New("none was found")
	}
	slices.SortFunc(machines, func(a, b machine) int { return cmp.Or(a.created.Compare(b.created), cmp.Compare(a.node, b.node)) })
	return machines, err
}

func (o machineOwner) ownsNode(node *corev1.Node, object plan.Ref) bool {
	suffix, ok := strings.CutPrefix(strings.TrimPrefix(node.Annotations[o.annotation], object.Namespace+"/"), object.Name)
	return ok && (suffix == "" || strings.LastIndex(suffix, "-") == 0)
}

// addRollout adds a rollout over some Machines to an effect.
func (o machineOwner) addRollout(ctx context.Context, w *rule.World, e *rule.Effect, machines []machine, operation drain.Operation, batchSize int) {
	nodes, err := w.Before.Nodes(ctx)
	if err != nil {
		e.Unreadable("the nodes", err)
	}
	here := map[string]bool{}
	for _, node := range nodes {
		here[node.Name] = true
	}
	rollout := rule.Rollout{Pool: rule.Pool{Kind: o.kind.Kind, Name: e.Object.Name}, Action: e.Action, BatchSize: batchSize}
	for _, m := range machines {
		if m.node != "" {
			rollout.Turns = append(rollout.Turns, drain.Turn{Node: m.node, Operation: operation})
			rollout.OtherCluster = rollout.OtherCluster || !here[m.node]
		}
	}
	if rollout.OtherCluster && err == nil {
		e.Partial = true
		e.Unchecked = append(e.Unchecked, fmt.Sprintf("the nodes of %s are not in this cluster, so their drains are not simulated", e.Object))
	}
	e.Rollouts = append(e.Rollouts, rollout)
}

func replicas(object rule.Object) (count int, set bool) {
	value, err := rule.Decode[*int](object.Field("spec.replicas"))
	if err != nil || value == nil {
		return 0, false
	}
	return *value, true
}

// scaleDown returns the effect of an owner's deletion, or of a change to its replicas.
func (o machineOwner) scaleDown(ctx context.Context, w *rule.World, c *rule.Change) rule.Effect {
	if !c.Deleted() && !c.Touches("spec.replicas") {
		return rule.Harmless(c.Object)
	}
	if c.Uncompared("spec.replicas") {
		return unknown(c, "its replicas could not be compared, and fewer would remove nodes")
	}
	c = w.WithLiveFields(ctx, c)
	machines, err := o.machines(ctx, w, c.Object)
	had, hadSet := replicas(c.Old)
	keeps, keepsSet := replicas(c.New)
	if c.Deleted() {
		keeps, keepsSet = 0, true
	}
	if err == nil {
		had = len(machines)
	}
	if !keepsSet || had <= keeps && (hadSet || err == nil || c.Old == nil) {
		return rule.Harmless(c.Object)
	}
	e := rule.Effect{Object: c.Object, Action: plan.NodeDrain, Message: fmt.Sprintf("leaves it %d machines; the others are drained and deleted, at once", keeps)}
	if c.Deleted() {
		e.Message = "its machines go with it, drained and deleted at once"
	}
	if err != nil {
		e.Unreadable("the Machines of "+c.Object.String(), err)
		return e
	}
	deleted, certain := o.pickForDeletion(machines, had-keeps, c.New)
	if !slices.ContainsFunc(deleted, func(m machine) bool { return m.node != "" }) {
		return rule.Harmless(c.Object)
	}
	if !certain {
		e.Risks = append(e.Risks, fmt.Sprintf("%s may remove other nodes than these; annotate the Machines that should go with %s/delete-machine", c.Object, o.machineGroup))
	}
	o.addRollout(ctx, w, &e, deleted, drain.Removed, rule.AllAtOnce)
	return e
}

// pickForDeletion returns the Machines that an owner deletes when it scales down, and whether that choice is
// certain.
func (o machineOwner) pickForDeletion(machines []machine, count int, object rule.Object) (deleted []machine, certain bool) {
	policy := ""
	for _, path := range o.deletePolicy {
		policy = cmp.Or(policy, object.Text(path))
	}
	if policy == "Newest" {
		slices.Reverse(machines)
	}
	first := rule.Filter(machines, func(m machine) bool { return m.deleteFirst })
	ordered := append(first, rule.Filter(machines, func(m machine) bool { return !m.deleteFirst })...)
	return ordered[:count], policy == "Newest" || policy == "Oldest" || count == len(first) || count == len(machines)
}
