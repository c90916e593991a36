// Package drift notices that a unit's objects have changed, and paces the
// repairs. It sees metadata alone, and only ever wakes a unit: what differs is
// for the unit's own account to find out.
package drift

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// pollInterval is how often a kind that cannot be watched wakes its units instead.
const pollInterval = time.Minute

// Change is a reason for a unit to look at the cluster.
type Change struct {
	Unit plan.Unit
	// Object is zero when a watch has just started, and so may have missed anything.
	Object plan.Ref
	// StatusOnly changes are not drift, but may alter health.
	StatusOnly bool
}

// Watcher keeps one watch for each kind that some unit manages.
type Watcher struct {
	Metadata  metadata.Interface
	Discovery *cluster.Client
	// Notify must not block.
	Notify func(Change)

	mu    sync.Mutex
	kinds map[schema.GroupKind]*kindWatch
}

type kindWatch struct {
	units map[plan.Unit]bool
	stop  context.CancelFunc
}

// Watch replaces the kinds watched for a unit. Only Watch ends a watch, when
// no unit has its kind any more.
func (w *Watcher) Watch(unit plan.Unit, kinds map[schema.GroupKind]bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.kinds == nil {
		w.kinds = map[schema.GroupKind]*kindWatch{}
	}
	for kind := range kinds {
		if w.kinds[kind] == nil {
			ctx, stop := context.WithCancel(context.Background())
			w.kinds[kind] = &kindWatch{units: map[plan.Unit]bool{}, stop: stop}
			go w.follow(ctx, kind)
		}
		w.kinds[kind].units[unit] = true
	}
	for kind, watch := range w.kinds {
		if !kinds[kind] {
			delete(watch.units, unit)
		}
		if len(watch.units) == 0 {
			watch.stop()
			delete(w.kinds, kind)
		}
	}
}

// follow outlasts a kind that is not served yet, goes away or changes its version.
func (w *Watcher) follow(ctx context.Context, kind schema.GroupKind) {
	for delay := time.Second; ; delay = min(2*delay, pollInterval) {
		resource, err := w.Discovery.Resource(ctx, kind.WithVersion(""))
		switch {
		case err != nil:
			slog.Debug("cannot watch for drift yet", "kind", kind.String(), "error", err)
		case slices.Contains(resource.Verbs, "watch"):
			w.inform(ctx, resource)
		default:
			delay = pollInterval
			w.wakeAll(kind)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		if _, err := w.Discovery.Rediscover(ctx); err != nil {
			slog.Debug("cannot watch for drift yet", "kind", kind.String(), "error", err)
		}
	}
}

// inform returns when the resource is no longer served.
func (w *Watcher) inform(ctx context.Context, resource cluster.Resource) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	kind := resource.Kind.GroupKind()
	informer := metadatainformer.NewFilteredMetadataInformer(w.Metadata,
		resource.Kind.GroupVersion().WithResource(resource.Plural), metav1.NamespaceAll, 0, nil,
		func(options *metav1.ListOptions) { options.LabelSelector = api.UnitNameLabel }).Informer()

	// These fail only on an informer that has been started.
	_ = informer.SetTransform(func(object any) (any, error) { return digest(object), nil })
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		if apierrors.IsNotFound(err) {
			stop()
		} else if ctx.Err() == nil {
			slog.Warn("a drift watch failed, and will be retried", "kind", kind.String(), "error", err)
		}
	})
	_, _ = informer.AddEventHandler(w.handler(kind))

	go func() {
		if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			w.wakeAll(kind)
		}
	}()
	informer.RunWithContext(ctx)
}

func (w *Watcher) handler(kind schema.GroupKind) cache.ResourceEventHandler {
	notify := func(object *sighting, statusOnly bool) {
		ref := plan.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: object.Namespace, Name: object.Name}
		w.Notify(Change{Unit: object.unit, Object: ref, StatusOnly: statusOnly})
	}
	return cache.ResourceEventHandlerDetailedFuncs{
		// A relist can bring an object that we made and someone else has changed since.
		AddFunc: func(object any, initial bool) {
			if added := object.(*sighting); !initial && !added.untouched {
				notify(added, false)
			}
		},
		UpdateFunc: func(oldObject, newObject any) {
			before, after := oldObject.(*sighting), newObject.(*sighting)
			if before.ResourceVersion != after.ResourceVersion {
				notify(before, onlyStatusDiffers(before, after))
			}
		},
		DeleteFunc: func(object any) {
			if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			if last, ok := object.(*sighting); ok {
				notify(last, false)
			}
		},
	}
}

func (w *Watcher) wakeAll(kind schema.GroupKind) {
	var units []plan.Unit
	w.mu.Lock()
	if watch := w.kinds[kind]; watch != nil {
		units = slices.Collect(maps.Keys(watch.units))
	}
	w.mu.Unlock()
	for _, unit := range units {
		w.Notify(Change{Unit: unit})
	}
}
