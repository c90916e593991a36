package reconciler

import (
	"context"
	"log/slog"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/sources"
)

// nothing is the source of a GitSync that is being deleted with its objects.
type nothing struct{}

const nothingRevision = "deletion"

func (nothing) Render(context.Context, sources.Target) (*sources.Revision, error) {
	return &sources.Revision{ID: nothingRevision}, nil
}

// keepFinalizer puts the finalizer on just those GitSyncs that still have objects to
// delete, and reports whether this one has anything left to do.
func (r *reconciler) keepFinalizer(ctx context.Context, sync *api.GitSync) (bool, error) {
	wanted := sync.Spec.DeletionPolicy == api.DeleteObjects
	if sync.DeletionTimestamp == nil {
		return true, r.setFinalizer(ctx, sync, wanted)
	}
	if wanted = wanted && controllerutil.ContainsFinalizer(sync, api.Finalizer); wanted {
		var err error
		if wanted, err = r.stillDeleting(ctx, sync); err != nil {
			return true, err
		}
	}
	return wanted, r.setFinalizer(ctx, sync, wanted)
}

func (r *reconciler) stillDeleting(ctx context.Context, sync *api.GitSync) (bool, error) {
	if u := r.lookup(sync.Unit()); u != nil && u.uid == sync.UID {
		if state := u.ledger.State(); state.Commit == nothingRevision && state.Reason == api.Synced {
			return false, nil
		}
	}
	namespace := &corev1.Namespace{}
	if err := r.live.Get(ctx, client.ObjectKey{Name: sync.Namespace}, namespace); err != nil {
		return false, err
	}
	// The account and the inventory go with the namespace, so waiting would only keep it from going.
	if namespace.DeletionTimestamp != nil {
		slog.Warn("the namespace is being deleted, so objects outside it are left", "gitsync", sync.Unit().String())
	}
	return namespace.DeletionTimestamp == nil, nil
}

func (r *reconciler) setFinalizer(ctx context.Context, sync *api.GitSync, present bool) error {
	if controllerutil.ContainsFinalizer(sync, api.Finalizer) == present {
		return nil
	}
	patch := client.MergeFromWithOptions(sync.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if present {
		controllerutil.AddFinalizer(sync, api.Finalizer)
	} else {
		controllerutil.RemoveFinalizer(sync, api.Finalizer)
	}
	return client.IgnoreNotFound(r.client.Patch(ctx, sync, patch))
}
