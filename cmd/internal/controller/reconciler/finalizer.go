package reconciler

import (
	"context"
	"log/slog"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
)

// updateFinalizer keeps the finalizer on just those GitSyncs that have objects to
// delete. It reports whether the GitSync is being deleted and has nothing left to do.
func (r *reconciler) updateFinalizer(ctx context.Context, sync *api.GitSync) (finished bool, err error) {
	deletesObjects := sync.Spec.DeletionPolicy == api.DeleteObjects
	if sync.DeletionTimestamp == nil {
		return false, r.setFinalizer(ctx, sync, deletesObjects)
	}
	if deletesObjects && controllerutil.ContainsFinalizer(sync, api.Finalizer) {
		if left, err := r.hasObjectsToDelete(ctx, sync); err != nil || left {
			return false, err
		}
	}
	return true, r.setFinalizer(ctx, sync, false)
}

func (r *reconciler) hasObjectsToDelete(ctx context.Context, sync *api.GitSync) (bool, error) {
	if w := r.worker(sync.Unit()); w != nil && w.uid == sync.UID && w.snapshot().ObjectsDeleted() {
		return false, nil
	}
	namespace := &corev1.Namespace{}
	if err := r.live.Get(ctx, client.ObjectKey{Name: sync.Namespace}, namespace); err != nil {
		return false, err
	}
	// The account and the inventory are deleted with the namespace, so waiting would only block its deletion.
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
