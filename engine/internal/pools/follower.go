package pools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

// poolStatus is how far one pool has got.
type poolStatus struct {
	status          health.Status
	reason, message string
	// final is set when waiting would change nothing.
	final bool
}

var notRead = poolStatus{status: health.Progressing, reason: "NotRendered", message: "has not been read since the change"}

// follower judges one pool against where it stood before the write.
type follower struct {
	record inventory.Rollout
	// mustRender is set when only a new config shows that the operator has taken the change up.
	mustRender bool
	// size is the pool's machineCount before the write.
	size int
	// resumed is set when an earlier run made the write.
	resumed bool
	// oldFaults are the faults that the pool had before this sync's writes, which may repair them. With
	// adoptsFaults, the faults found by the first read count as old.
	oldFaults    []string
	adoptsFaults bool

	followed bool
	last     poolStatus
}

func newFollower(name string, before view, causes []plan.Disruption, now time.Time) *follower {
	f := &follower{
		record:     inventory.Rollout{Pool: name, Since: now.UTC().Truncate(time.Second)},
		mustRender: slices.ContainsFunc(causes, surelyRenders), last: notRead,
	}
	for _, cause := range causes {
		f.record.Causes = append(f.record.Causes, cause.Object)
	}
	if pool := before.pool; pool != nil {
		f.oldFaults, _ = faults(before)
		// If a change that failed to render is reverted, the pool keeps its present config, and no new one
		// appears.
		f.mustRender = f.mustRender && !pool.Is("RenderDegraded")
		f.record.From, f.size = pool.Spec.Configuration.Name, pool.Status.MachineCount
		f.observe(before)
	}
	return f
}

// surelyRenders reports whether a change must give the pool a new rendered config. Unpausing a pool or moving a
// node need not, and neither does a change whose content is not known.
func surelyRenders(disruption plan.Disruption) bool {
	switch disruption.Object.Kind {
	case mco.PoolKind.Kind, kinds.Node.Kind, "ExternalSecret", "ClusterExternalSecret", "SealedSecret":
		return false
	}
	return disruption.Action != plan.NodeUnknown
}

// observe notes whether the operator has started on the change. If no new config is expected, any activity of the
// pool counts.
func (f *follower) observe(now view) {
	f.record.Started = f.record.Started || now.pool.Spec.Configuration.Name != f.record.From ||
		!f.mustRender && (!finished(now) || now.pool.Status.MachineCount != f.size)
}

func (f *follower) judge(now view, graceOver bool) poolStatus {
	pool := now.pool
	switch {
	case pool == nil && f.resumed:
		return poolStatus{status: health.Healthy, message: "has been deleted", final: true}
	case pool == nil:
		return poolStatus{status: health.Missing, reason: "NotFound", message: "does not exist", final: f.record.From != ""}
	}
	found, message := faults(now)
	if f.adoptsFaults {
		f.oldFaults, f.adoptsFaults = slices.Clone(found), false
	}
	f.oldFaults = slices.DeleteFunc(f.oldFaults, func(fault string) bool { return !slices.Contains(found, fault) })
	f.observe(now)
	busy := slices.ContainsFunc(now.nodes, func(node *corev1.Node) bool { return mco.ProgressOf(node).Updating() })
	switch {
	case len(found) > 0:
		reason := "NodeDegraded"
		if failures := pool.Failures(); len(failures) > 0 {
			reason = failures[0].Type
		}
		// A pool's conditions trail its nodes, so an old fault can look like a new one for a moment.
		isNew := len(f.oldFaults) == 0
		return poolStatus{status: health.Degraded, reason: reason, message: message + " (" + count(now) + ")", final: isNew}
	// No new config has appeared. The sync that expected one goes on waiting, but later syncs must not fail for
	// ever.
	case !f.record.Started && graceOver && !busy && (f.resumed || !f.mustRender):
		return poolStatus{status: health.Healthy, message: "the change made no difference to its config", final: true}
	case !f.record.Started:
		return poolStatus{status: health.Progressing, reason: "NotRendered", message: "waiting for the machine-config operator to take up the change"}
	case finished(now):
		return poolStatus{status: health.Healthy, message: "finished: " + count(now), final: true}
	case pool.Spec.Paused:
		return poolStatus{status: health.Suspended, reason: "Paused", message: "paused with " + count(now), final: true}
	}
	return poolStatus{status: health.Progressing, reason: "Updating", message: count(now) + busyNodes(now)}
}

func finished(v view) bool {
	pool, status := v.pool, v.pool.Status
	for _, node := range v.nodes {
		if progress := mco.ProgressOf(node); progress.Current != "" && (progress.Updating() || progress.Current != pool.Spec.Configuration.Name) {
			return false
		}
	}
	return status.ObservedGeneration >= pool.Generation && status.Configuration == pool.Spec.Configuration &&
		pool.Is("Updated") && len(pool.Failures()) == 0 &&
		status.UpdatedMachineCount == status.MachineCount && status.ReadyMachineCount == status.MachineCount
}

// faults names each thing that is wrong with a pool, and describes them in the
// nodes' own words where there are any.
func faults(v view) (names []string, message string) {
	var messages []string
	for _, node := range v.nodes {
		if progress := mco.ProgressOf(node); progress.Failing() {
			names = append(names, "node "+node.Name)
			messages = append(messages, fmt.Sprintf("node %s is %s: %s", node.Name, progress.State, cmp.Or(progress.Reason, "it gives no reason")))
		}
	}
	failures := v.pool.Failures()
	for _, failure := range failures {
		names = append(names, failure.Type)
	}
	if len(messages) == 0 && len(failures) > 0 {
		return names, cmp.Or(failures[0].Message, failures[0].Reason, failures[0].Type)
	}
	return names, strings.Join(messages, "; ")
}

func count(v view) string {
	updated := v.pool.Status.UpdatedMachineCount
	if v.pool.Status.ObservedGeneration < v.pool.Generation && v.pool.Status.Configuration != v.pool.Spec.Configuration {
		// The status has not caught up, and still counts the nodes that have the previous config.
		updated = 0
		for _, node := range v.nodes {
			if mco.ProgressOf(node).Current == v.pool.Spec.Configuration.Name {
				updated++
			}
		}
	}
	return fmt.Sprintf("%d of %d nodes updated", updated, v.pool.Status.MachineCount)
}

// busyNodes names the nodes that the pool is waiting for.
func busyNodes(v view) string {
	var text strings.Builder
	for _, node := range v.nodes {
		if mco.ProgressOf(node).Updating() {
			fmt.Fprintf(&text, "; %s is updating", node.Name)
		} else if why := mco.Unavailable(node); why != "" {
			fmt.Fprintf(&text, "; %s %s", node.Name, why)
		}
	}
	return text.String()
}
