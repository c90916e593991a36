package pools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/mco"
)

// The health statuses that a rollout can have.
const (
	healthy     = "Healthy"
	progressing = "Progressing"
	degraded    = "Degraded"
	suspended   = "Suspended"
	missing     = "Missing"
	unknown     = "Unknown"
)

// standing is how far one pool has got.
type standing struct {
	status, reason, message string
	// final is set when waiting would change nothing.
	final bool
}

// follower judges one pool against where it stood before the write.
type follower struct {
	name string
	// mustRender is set when the change is sure to give the pool a new config.
	mustRender bool
	before     view
	// oldFaults were there before the write, which may be what repairs them.
	oldFaults []string
	last      standing
}

func newFollower(name string, before view, mustRender bool) *follower {
	f := &follower{name: name, mustRender: mustRender, before: before}
	f.last = standing{status: progressing, reason: "NotRendered", message: "has not been read since the change"}
	if before.pool != nil {
		f.oldFaults, _ = faults(before)
		// Taking back a config that did not render returns the pool to the one it has.
		f.mustRender = mustRender && !before.pool.Is("RenderDegraded")
	}
	return f
}

func (f *follower) judge(now view, graceOver bool) standing {
	pool := now.pool
	if pool == nil {
		return standing{status: missing, reason: "NotFound", message: "does not exist", final: f.before.pool != nil}
	}
	found, message := faults(now)
	f.oldFaults = slices.DeleteFunc(f.oldFaults, func(fault string) bool { return !slices.Contains(found, fault) })
	moved := f.moved(now)
	switch {
	case len(found) > 0:
		reason := "NodeDegraded"
		if failures := pool.Failures(); len(failures) > 0 {
			reason = failures[0].Type
		}
		// A pool's conditions trail its nodes, so an old fault can look like a new one for a moment.
		isNew := len(f.oldFaults) == 0
		return standing{status: degraded, reason: reason, message: message + " (" + count(now) + ")", final: isNew}
	case !moved && (f.mustRender || !graceOver):
		return standing{status: progressing, reason: "NotRendered", message: "waiting for the machine-config operator to take up the change"}
	case finished(now) && !moved:
		return standing{status: healthy, message: "the change made no difference to its config", final: true}
	case finished(now):
		return standing{status: healthy, message: "finished: " + count(now), final: true}
	case pool.Spec.Paused:
		return standing{status: suspended, reason: "Paused", message: "paused with " + count(now), final: true}
	}
	return standing{status: progressing, reason: "Updating", message: count(now) + busyNodes(now)}
}

// moved reports whether the operator has acted on the change.
func (f *follower) moved(now view) bool {
	before := f.before.pool
	if before == nil || now.pool.Spec.Configuration != before.Spec.Configuration {
		return now.pool.Spec.Configuration.Name != ""
	}
	if f.mustRender {
		return false
	}
	// With no new config to look for, any sign of work will do.
	return !finished(f.before) || !finished(now) || now.pool.Status.MachineCount != before.Status.MachineCount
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
		// The status still counts towards the config before.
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
