package reconciler

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

func approved(_ context.Context, object client.Object) []reconcile.Request {
	key := client.ObjectKey{Namespace: object.GetNamespace(), Name: object.(*api.Approval).Spec.GitSync}
	return []reconcile.Request{{NamespacedName: key}}
}

func (r *reconciler) usableApprovals(ctx context.Context, u *unit) ([]api.Approval, error) {
	var list api.ApprovalList
	if err := r.client.List(ctx, &list, client.InNamespace(u.name.Namespace), client.MatchingFields{byGitSync: u.name.Name}); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(a api.Approval) bool { return !a.Usable(time.Now()) }), nil
}

// newApproval reports whether one of these was not there last time.
func (u *unit) newApproval(approvals []api.Approval) bool {
	known := u.seen.approvals
	u.seen.approvals = map[types.UID]bool{}
	found := false
	for _, approval := range approvals {
		u.seen.approvals[approval.UID] = true
		found = found || !known[approval.UID]
	}
	return found
}

// spendApproval marks a plan's Approvals as used once a change that they released has
// been written. That is for the record: the engine gives no later plan the same id.
func (run *run) spendApproval(p *plan.Plan, written plan.Ref) {
	if run.approvedBy != "" || !released(p, written) {
		return
	}
	for _, approval := range run.approvals {
		if approval.Spec.Plan != p.ID {
			continue
		}
		run.approvedBy = approval.Spec.Approver
		if err := run.markUsed(&approval); err != nil {
			slog.Error("cannot mark an Approval as used", "gitsync", run.unit.name.String(), "approval", approval.Name, "error", err)
		}
		run.unit.ledger.Event(corev1.EventTypeNormal, "Approved",
			fmt.Sprintf("plan %s goes ahead, approved by %s: %s", p.ID, approval.Spec.Approver, approval.Spec.Reason))
	}
}

// released reports whether an approval let this object's change through.
func released(p *plan.Plan, object plan.Ref) bool {
	return slices.ContainsFunc(p.Findings, func(f plan.Finding) bool {
		// A finding about an object that does not change holds back what depends on it.
		return f.Approved && (f.Object == object || !slices.ContainsFunc(p.Changes, func(c plan.Change) bool { return c.Object == f.Object }))
	})
}

func (run *run) markUsed(approval *api.Approval) error {
	patch, err := json.Marshal(map[string]api.ApprovalStatus{"status": {UsedAt: metav1.Now(), Revision: run.goal.Commit}})
	if err != nil {
		return err
	}
	ctx, cancel := run.lastWords()
	defer cancel()
	return retry.OnError(retry.DefaultBackoff, func(error) bool { return ctx.Err() == nil }, func() error {
		return client.IgnoreNotFound(run.r.client.Status().Patch(ctx, approval, client.RawPatch(types.MergePatchType, patch)))
	})
}
