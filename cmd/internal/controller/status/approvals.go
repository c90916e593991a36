package status

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/events"
)

const markUsedTimeout = 10 * time.Second

// Approvals subscribes to mark each Approval that has been used, in its status.
func Approvals(c client.Client, clock clock.PassiveClock) events.Subscriber {
	return func(sync *api.GitSync, _ *events.Bus) events.Handler {
		name := sync.Unit()
		return events.HandlerFunc(func(ctx context.Context, event events.Event) {
			used, ok := event.(events.ApprovalUsed)
			if !ok {
				return
			}
			status := api.ApprovalStatus{UsedAt: metav1.NewTime(clock.Now()), Revision: used.Commit}
			if err := markUsed(ctx, c, used.Approval.DeepCopy(), status); err != nil {
				slog.Error("cannot mark an Approval as used", "gitsync", name.String(), "approval", used.Approval.Name, "error", err)
			}
		})
	}
}

func markUsed(ctx context.Context, c client.Client, approval *api.Approval, status api.ApprovalStatus) error {
	patch, err := json.Marshal(map[string]api.ApprovalStatus{"status": status})
	if err != nil {
		return err
	}
	// The approved change has been made, so it is recorded even if the sync has been cancelled.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), markUsedTimeout)
	defer cancel()
	return retry.OnError(retry.DefaultBackoff, func(error) bool { return ctx.Err() == nil }, func() error {
		return client.IgnoreNotFound(c.Status().Patch(ctx, approval, client.RawPatch(types.MergePatchType, patch)))
	})
}
