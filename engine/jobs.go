package engine

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/nested"
)

// arm gives new Jobs their time to live, once the inventory knows that they ran.
func (r *run) arm(ctx context.Context, jobs []*member) error {
	if len(jobs) == 0 {
		return nil
	}
	if err := r.save(ctx); err != nil {
		return err
	}
	for _, m := range jobs {
		err := persist(ctx, func() error {
			armed, err := r.applier.Arm(ctx, m.preview, m.live)
			if err == nil {
				r.inventory.Set(m.Ref, armed.Entry)
			}
			return err
		})
		if err != nil {
			r.notice("%s has no time to live until the next sync: %v", m.Ref, r.scrub(err))
		}
	}
	return nil
}

// recordOutcome remembers how a Job or hook ended, since the object itself may not stay to tell.
func (r *run) recordOutcome(m *member) {
	ended := m.health.Status == health.Healthy || m.health.Status == health.Degraded && m.health.Final
	if m.preview == nil || m.pending() || !ended || !m.Keys.Hook.Reruns && !kinds.Expires(m.Object) {
		return
	}
	entry, _ := r.inventory.Get(m.Ref)
	ours := entry.UID != "" && (m.live == nil || entry.UID == m.live.Content().GetUID())
	if ours && entry.Outcome.Status != string(m.health.Status) {
		ending := r.healthOf(m)
		entry.Outcome = inventory.Outcome{Status: ending.Status, Reason: ending.Reason, Message: ending.Message}
		r.inventory.Set(m.Ref, entry)
	}
}

// outcome is the health of a Job or hook that has gone.
func (d *draft) outcome(ctx context.Context, m *member) health.Result {
	outcome := m.preview.Entry.Outcome
	if outcome.Status == "" {
		outcome = d.outcomeFromEvents(ctx, m)
	}
	result := resultOf(outcome)
	if result.Final {
		result.Message += fmt.Sprintf("; it has expired, and runs again if it is changed or with sync --only %s/%s", m.Ref.Kind, m.Ref.Name)
	}
	return result
}

func resultOf(outcome inventory.Outcome) health.Result {
	status := health.Status(outcome.Status)
	return health.Result{Status: status, Reason: outcome.Reason, Message: outcome.Message, Final: !status.OK()}
}

// outcomeFromEvents covers a Job that ended while no run was watching.
func (d *draft) outcomeFromEvents(ctx context.Context, m *member) inventory.Outcome {
	outcome := inventory.Outcome{Status: string(health.Unknown), Reason: "OutcomeNotSeen", Message: "it is not known how it ended"}
	if d.user == nil {
		return outcome
	}
	events := cluster.Resource{Kind: kinds.Event.WithVersion("v1"), Plural: "events", Namespaced: true}
	query := cluster.Query{Resource: events, Namespace: m.Ref.Namespace, Fields: "involvedObject.uid=" + string(m.preview.Entry.UID)}
	// Events that cannot be read leave it unknown.
	_ = d.user.Objects(ctx, query, func(object *cluster.Object) error {
		event := object.Content().Object
		switch reason := nested.Text(event, "reason"); reason {
		case "Completed":
			outcome = inventory.Outcome{Status: string(health.Healthy), Reason: "Complete", Message: "completed"}
		case "BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy":
			outcome = inventory.Outcome{Status: string(health.Degraded), Reason: reason, Message: nested.Text(event, "message")}
		}
		return nil
	})
	return outcome
}

// spentHooks are those whose delete policy now applies. None goes for its
// success before all have succeeded: a Job that runs again needs its ServiceAccount.
func (r *run) spentHooks() []*member {
	hooks := r.where(func(m *member) bool { return m.preview != nil && m.Keys.Hook.Reruns })
	allSucceeded := !slices.ContainsFunc(hooks, func(m *member) bool { return m.pending() || m.health.Status != health.Healthy })
	return slices.DeleteFunc(hooks, func(m *member) bool {
		if m.live == nil || m.pending() || m.preview.Left || m.preview.Finished {
			return true
		}
		entry, _ := r.inventory.Get(m.Ref)
		failed := entry.Outcome.Status == string(health.Degraded)
		spent := allSucceeded && m.Keys.Hook.DeleteOnSuccess || failed && m.Keys.Hook.DeleteOnFailure
		action, _ := r.pruner.Decide(m.live.Content(), entry)
		return !spent || action != plan.Delete
	})
}

func (r *run) deleteHooks(ctx context.Context, hooks []*member) {
	for _, m := range hooks {
		entry, _ := r.inventory.Get(m.Ref)
		if _, _, err := r.pruner.Remove(ctx, m.Ref, entry, plan.Delete); err != nil && !apierrors.IsNotFound(err) {
			r.notice("hook %s stays until the next sync: %v", m.Ref, r.scrub(err))
		}
	}
}
