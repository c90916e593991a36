package reconciler

import (
	"context"
	"time"

	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/drift"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// The cache's indexes.
const (
	byDependency = "spec.dependsOn"
	byGitSync    = "spec.gitSync"
)

// workers is small, since Reconcile does no more than read a few Secrets.
const workers = 4

// Add makes the manager reconcile GitSyncs while it leads.
func Add(ctx context.Context, mgr manager.Manager, config Config) error {
	watches, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	r := &reconciler{
		Config: config, client: mgr.GetClient(), live: mgr.GetAPIReader(), events: mgr.GetEventRecorder(api.Product),
		slots: newSlots(config.Concurrency), units: map[plan.Unit]*unit{},
	}
	r.watcher = &drift.Watcher{Metadata: watches, Discovery: config.Cluster, Notify: r.onDrift}
	if err := addIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return err
	}
	if err := mgr.Add(manager.RunnableFunc(r.lead)); err != nil {
		return err
	}
	registerMetrics(r)
	notStatus := predicate.Or[client.Object](
		predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}, predicate.LabelChangedPredicate{})
	return builder.ControllerManagedBy(mgr).
		For(&api.GitSync{}, builder.WithPredicates(notStatus)).
		Watches(&api.GitSync{}, handler.EnqueueRequestsFromMapFunc(r.dependents)).
		Watches(&api.Approval{}, handler.EnqueueRequestsFromMapFunc(approved)).
		WatchesRawSource(source.Func(r.keepQueue)).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, invalidRetry),
			ReconciliationTimeout:   time.Minute,
		}).
		Complete(r)
}

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	err := indexer.IndexField(ctx, &api.GitSync{}, byDependency, func(object client.Object) []string {
		var names []string
		for _, dependency := range object.(*api.GitSync).Dependencies() {
			names = append(names, dependency.String())
		}
		return names
	})
	if err != nil {
		return err
	}
	return indexer.IndexField(ctx, &api.Approval{}, byGitSync, func(object client.Object) []string {
		return []string{object.(*api.Approval).Spec.GitSync}
	})
}

func (r *reconciler) keepQueue(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue, r.leading = queue, ctx
	return nil
}

// lead reloads the policies until the end, and then lets each run give up its
// unit's Lease before the next leader wants it.
func (r *reconciler) lead(ctx context.Context) error {
	r.Policies.Run(ctx, func() {
		for _, u := range r.allUnits() {
			r.wake(u.name, time.Now())
		}
	})
	for _, u := range r.allUnits() {
		u.mu.Lock()
		run := u.run
		u.mu.Unlock()
		if run != nil {
			run.cancel()
			<-run.done
		}
	}
	return nil
}
