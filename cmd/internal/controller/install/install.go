package install

import (
	"cmp"
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// CurrentImage returns the image of a shard's Deployment, or "" if there is none.
func CurrentImage(ctx context.Context, c client.Reader, shard string) (string, error) {
	var deployment appsv1.Deployment
	if err := c.Get(ctx, client.ObjectKey{Namespace: api.SystemNamespace, Name: ControllerName(shard)}, &deployment); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	return deployment.Spec.Template.Spec.Containers[0].Image, nil
}

// Apply applies the objects, and returns once GitSyncs can be created. It makes
// no unit of them, so that a GitSync can later take them over.
func Apply(ctx context.Context, c client.Client, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(cluster.FieldManager), client.ForceOwnership); err != nil {
			if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
				err = fmt.Errorf("%w; if the namespace does not go, gitopsctl uninstall releases it", err)
			}
			return fmt.Errorf("applying %s: %w", plan.RefOf(object), err)
		}
	}
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		last = cmp.Or(c.List(ctx, &api.GitSyncList{}, client.Limit(1)), c.List(ctx, &api.ApprovalList{}, client.Limit(1)))
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("the CRDs were applied, but are not served: %w", last)
	}
	return nil
}
