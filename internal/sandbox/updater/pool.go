package updater

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

const (
	masterPool = "master"
	workerPool = "worker"
)

type pool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		MachineConfigSelector, NodeSelector *metav1.LabelSelector
		Paused                              bool
		MaxUnavailable                      *intstr.IntOrString
		Configuration                       configuration
	}
	Status poolStatus
}

type configuration struct {
	Name string `json:"name"`
}

type poolStatus struct {
	ObservedGeneration      int64           `json:"observedGeneration"`
	Configuration           configuration   `json:"configuration"`
	MachineCount            int             `json:"machineCount"`
	UpdatedMachineCount     int             `json:"updatedMachineCount"`
	ReadyMachineCount       int             `json:"readyMachineCount"`
	UnavailableMachineCount int             `json:"unavailableMachineCount"`
	DegradedMachineCount    int             `json:"degradedMachineCount"`
	Conditions              []poolCondition `json:"conditions"`
}

type poolCondition struct {
	Type    string                 `json:"type"`
	Status  corev1.ConditionStatus `json:"status"`
	Reason  string                 `json:"reason,omitempty"`
	Message string                 `json:"message,omitempty"`
}

func (u *Updater) reconcile(ctx context.Context) error {
	in, err := u.readInputs(ctx)
	if err != nil {
		return err
	}
	pools, err := list[pool](ctx, u, poolKind)
	if err != nil {
		return err
	}
	nodes, err := u.sandbox.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	members := map[*pool][]*machine{}
	for i := range nodes.Items {
		owner := poolOf(&nodes.Items[i], pools)
		members[owner] = append(members[owner], newMachine(&nodes.Items[i]))
	}
	var failures []error
	for _, p := range pools {
		failures = append(failures, u.reconcilePool(ctx, p, in, members[p]))
	}
	return errlist.Join(failures...)
}

// poolOf prefers master to a custom pool, and that to worker.
func poolOf(node *corev1.Node, pools []*pool) *pool {
	var chosen *pool
	for _, p := range pools {
		if selects(p.Spec.NodeSelector, node.Labels) && (chosen == nil || chosen.Name == workerPool || p.Name == masterPool) {
			chosen = p
		}
	}
	return chosen
}

func (u *Updater) reconcilePool(ctx context.Context, p *pool, in inputs, machines []*machine) error {
	if err := u.render(ctx, p, in); err != nil {
		return err
	}
	slices.SortFunc(machines, compareMachines)
	for _, m := range machines {
		if m.current == "" {
			m.current, m.desired, m.state = p.configForNewNodes(), p.configForNewNodes(), stateDone
		}
	}
	p.startUpdates(machines)
	for _, m := range machines {
		if err := u.advance(ctx, m); err != nil {
			return err
		}
	}
	if status := p.statusOf(machines); !reflect.DeepEqual(status, p.Status) {
		return u.patch(ctx, poolKind, p.Name, map[string]any{"status": status}, "status")
	}
	return nil
}

// compareMachines goes by zone, with unzoned nodes last, and then by age.
func compareMachines(a, b *machine) int {
	zone := func(m *machine) string { return cmp.Or(m.Labels[corev1.LabelTopologyZone], "\xff") }
	return cmp.Or(cmp.Compare(zone(a), zone(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// configForNewNodes returns the config that a new node starts with: the old one, until some node has applied the
// new one.
func (p *pool) configForNewNodes() string {
	if p.Status.UpdatedMachineCount == 0 && p.Status.Configuration.Name != "" {
		return p.Status.Configuration.Name
	}
	return p.Spec.Configuration.Name
}

func (p *pool) startUpdates(machines []*machine) {
	if p.Spec.Paused {
		return
	}
	target := p.Spec.Configuration.Name
	limit, _ := intstr.GetScaledValueFromIntOrPercent(p.Spec.MaxUnavailable, len(machines), false) // 0 if unset
	free := max(1, limit)
	for _, m := range machines {
		if m.state == stateDegraded {
			m.desired = target // A failing node recovers by moving to a newer config.
		}
		if m.unavailable() {
			free--
		}
	}
	for _, m := range machines {
		if free > 0 && m.desired != target && !m.unavailable() {
			m.desired = target
			free--
		}
	}
}

func (p *pool) statusOf(machines []*machine) poolStatus {
	status := poolStatus{ObservedGeneration: p.Generation, Configuration: p.Status.Configuration, MachineCount: len(machines)}
	var messages []string
	for _, m := range machines {
		updated := m.current == p.Spec.Configuration.Name && m.desired == m.current && m.state == stateDone
		if updated {
			status.UpdatedMachineCount++
		}
		if m.unavailable() {
			status.UnavailableMachineCount++
		} else if updated {
			status.ReadyMachineCount++
		}
		if m.state == stateDegraded {
			status.DegradedMachineCount++
			messages = append(messages, fmt.Sprintf("Node %s is reporting: %q", m.Name, m.reason))
		}
	}
	done := status.ReadyMachineCount == len(machines)
	if done {
		status.Configuration = p.Spec.Configuration
	}
	degraded := condition("NodeDegraded", len(messages) > 0)
	if len(messages) > 0 {
		degraded.Reason = fmt.Sprintf("%d nodes are reporting degraded status on sync", len(messages))
		degraded.Message = strings.Join(messages, ", ")
	}
	status.Conditions = []poolCondition{
		condition("Updated", done), condition("Updating", !done && !p.Spec.Paused),
		condition("RenderDegraded", false), degraded, condition("Degraded", len(messages) > 0),
	}
	return status
}

func condition(kind string, holds bool) poolCondition {
	if holds {
		return poolCondition{Type: kind, Status: corev1.ConditionTrue}
	}
	return poolCondition{Type: kind, Status: corev1.ConditionFalse}
}
