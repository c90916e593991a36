package runner

import (
	"context"
	"slices"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/events"
	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// writeLog keeps account of one sync's writes: which of them repaired drift, and who approved them.
type writeLog struct {
	publish   func(context.Context, events.Event)
	commit    string
	approvals []api.Approval

	repaired   []plan.Ref
	approvedBy string
}

func (w *writeLog) addRepair(ctx context.Context, object plan.Ref) {
	w.repaired = append(w.repaired, object)
	w.publish(ctx, events.ObjectRepaired{Object: object})
}

// useApprovals reports a plan's Approvals as used, once a change that they released has been
// written. That is only for the record: the engine gives no later plan the same id.
func (w *writeLog) useApprovals(ctx context.Context, p *plan.Plan, written plan.Ref) {
	if len(w.approvals) == 0 || w.approvedBy != "" || !wasReleased(p, written) {
		return
	}
	for _, approval := range w.approvals {
		if approval.Spec.Plan == p.ID {
			w.approvedBy = approval.Spec.Approver
			w.publish(ctx, events.ApprovalUsed{Approval: &approval, Commit: w.commit})
		}
	}
}

// wasReleased reports whether an approval let an object's change through.
func wasReleased(p *plan.Plan, object plan.Ref) bool {
	changes := func(ref plan.Ref) bool {
		return slices.ContainsFunc(p.Changes, func(change plan.Change) bool { return change.Object == ref })
	}
	return slices.ContainsFunc(p.Findings, func(finding plan.Finding) bool {
		// A finding about an object that does not change holds back the objects that depend on it.
		return finding.Approved && (finding.Object == object || !changes(finding.Object))
	})
}

// finish sums up the writes of a sync that has ended. Its result is nil if it had no plan.
func (w *writeLog) finish(ctx context.Context, synced *engine.Result) events.Writes {
	if synced == nil {
		return events.Writes{ApprovedBy: w.approvedBy}
	}
	// A hold that arose part of the way through is only in the final plan.
	for _, change := range synced.Written {
		w.useApprovals(ctx, synced.Plan, change.Object)
	}
	if len(w.repaired) > 0 {
		w.publish(ctx, events.DriftRepaired{Objects: w.repaired})
	}
	count := len(synced.Written)
	return events.Writes{Count: count, OnlyRepairs: count > 0 && len(w.repaired) == count, ApprovedBy: w.approvedBy}
}
