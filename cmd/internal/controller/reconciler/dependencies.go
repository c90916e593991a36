package reconciler

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/repos"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/status"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

var gitSyncResource = cluster.Resource{Kind: api.GroupVersion.WithKind("GitSync"), Plural: "gitsyncs", Namespaced: true}

func (r *reconciler) dependents(ctx context.Context, object client.Object) []reconcile.Request {
	var list api.GitSyncList
	name := object.(*api.GitSync).Unit().String()
	if err := r.client.List(ctx, &list, client.MatchingFields{byDependency: name}, client.UnsafeDisableDeepCopy); err != nil {
		slog.Error("cannot list the dependents", "gitsync", name, "error", err)
	}
	requests := make([]reconcile.Request, len(list.Items))
	for i := range list.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&list.Items[i])
	}
	return requests
}

// checkDependencies returns an Obstacle until each is Ready, and at the same
// commit if it follows the same ref.
func (r *reconciler) checkDependencies(ctx context.Context, sync *api.GitSync, commit string) error {
	for _, name := range sync.Dependencies() {
		if err := r.mayRead(ctx, sync, name); err != nil {
			return err
		}
		other := &api.GitSync{}
		err := r.client.Get(ctx, client.ObjectKey{Namespace: name.Namespace, Name: name.Name}, other)
		var problem string
		switch {
		case apierrors.IsNotFound(err):
			problem = "does not exist"
		case err != nil:
			return err
		case !other.IsReady():
			problem = "is not Ready"
		case sameRef(sync.Spec.Source, other.Spec.Source) && other.Status.Revision != commit:
			problem = "is not at " + api.ShortRevision(commit) + " yet"
		default:
			continue
		}
		if cycle := r.cycle(ctx, sync, []string{sync.Name}, map[string]bool{}); cycle != nil {
			return &status.Obstacle{Reason: api.InvalidSpec, Message: "spec.dependsOn forms a cycle: " + strings.Join(cycle, " -> ")}
		}
		return &status.Obstacle{Reason: api.DependencyNotReady, Message: fmt.Sprintf("waiting for GitSync %s, which %s", name, problem)}
	}
	return nil
}

func sameRef(a, b api.Source) bool {
	return a.Ref == b.Ref && repos.Identity(a.URL) == repos.Identity(b.URL)
}

// mayRead keeps a tenant from learning the state of another namespace's GitSync.
func (r *reconciler) mayRead(ctx context.Context, sync *api.GitSync, dependency plan.Unit) error {
	if dependency.Namespace == sync.Namespace {
		return nil
	}
	tenant, err := r.Cluster.As(sync.User())
	if err != nil {
		return err
	}
	_, err = tenant.Object(ctx, gitSyncResource, dependency.Namespace, dependency.Name)
	if apierrors.IsForbidden(err) {
		return &status.Obstacle{Reason: api.InvalidSpec, Message: fmt.Sprintf(
			"spec.dependsOn names GitSync %s, which %s may not get; bind it to gitopsctl-viewer there", dependency, sync.User())}
	}
	return client.IgnoreNotFound(err)
}

// cycle returns a path back to where path starts, or nil. It stays in the namespace.
func (r *reconciler) cycle(ctx context.Context, from *api.GitSync, path []string, visited map[string]bool) []string {
	for _, name := range from.Dependencies() {
		if name.Namespace != from.Namespace || visited[name.Name] {
			continue
		}
		visited[name.Name] = true
		longer, next := append(slices.Clone(path), name.Name), &api.GitSync{}
		if name.Name == path[0] {
			return longer
		}
		if r.client.Get(ctx, client.ObjectKey{Namespace: name.Namespace, Name: name.Name}, next) != nil {
			continue
		}
		if cycle := r.cycle(ctx, next, longer, visited); cycle != nil {
			return cycle
		}
	}
	return nil
}
