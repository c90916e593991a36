// Package reconciler decides when each GitSync needs the engine. Reconcile never
// waits on git or on health: it starts, leaves or cancels a run, which has a
// goroutine of its own.
package reconciler

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/drift"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/gate"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/repos"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/status"
	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/sources"
)

// invalidRetry is how soon a missing Secret, ConfigMap, permission or repository is looked for again.
const invalidRetry = 10 * time.Second

// Config is what a reconciler works with.
type Config struct {
	Engine   *engine.Engine
	Cluster  *cluster.Client
	Poller   *repos.Poller
	Policies *gate.Loader
	Shard    string
	// ClusterName is what policies see as input.cluster.name.
	ClusterName string
	// Concurrency bounds the units that render, plan or write at once.
	Concurrency int
	// RemoteBases lets a kustomization fetch from other repositories.
	RemoteBases bool
	// OpenSource opens every source that is rendered.
	OpenSource func(location string, options sources.Options) (sources.Source, error)
}

type reconciler struct {
	Config
	// client reads from the manager's cache, and live from the server.
	client  client.Client
	live    client.Reader
	events  events.EventRecorder
	watcher *drift.Watcher
	slots   slots
	// target is what the latest sync's render was told of the cluster.
	target atomic.Pointer[sources.Target]

	mu    sync.Mutex
	units map[plan.Unit]*unit
	// queue and leading are set when this replica becomes the leader.
	queue   workqueue.TypedRateLimitingInterface[reconcile.Request]
	leading context.Context
}

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	sync := &api.GitSync{}
	err := r.client.Get(ctx, request.NamespacedName, sync)
	deleted := apierrors.IsNotFound(err)
	if err != nil && !deleted {
		return reconcile.Result{}, err
	}
	if deleted || sync.Labels[api.ShardLabel] != r.Shard {
		r.forget(plan.Unit{Namespace: request.Namespace, Name: request.Name})
		return reconcile.Result{}, nil
	}
	proceed, err := r.keepFinalizer(ctx, sync)
	if err != nil {
		return reconcile.Result{}, err
	}
	if !proceed {
		r.forget(sync.Unit())
		return reconcile.Result{}, nil
	}
	after, err := r.advance(ctx, r.unitFor(sync), sync)
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: max(after, time.Millisecond)}, nil
}

// advance takes the unit's next step, and returns how soon it is wanted again.
func (r *reconciler) advance(ctx context.Context, u *unit, sync *api.GitSync) (time.Duration, error) {
	u.readSpec(sync)
	j, err := r.prepare(ctx, u, sync)
	if obstacle, ok := errors.AsType[*status.Obstacle](err); ok {
		u.interrupt()
		after := sync.Spec.PollInterval()
		if obstacle.Reason == api.InvalidSpec || obstacle.Reason == api.SourceUnavailable {
			after = min(after, invalidRetry)
		}
		return after, u.ledger.Obstruct(ctx, obstacle, status.Version{Generation: sync.Generation})
	}
	if err != nil || j == nil {
		return sync.Spec.PollInterval(), err
	}
	err = u.ledger.Obstruct(ctx, j.obstacle, j.goal.Version)
	return min(r.dispatch(u, j), time.Until(j.nextPoll)), err
}

// readSpec notes an edit or a request, either of which calls for a fresh look at git.
func (u *unit) readSpec(sync *api.GitSync) {
	if request := sync.Annotations[api.RequestAnnotation]; request != u.seen.request {
		u.seen.request, u.seen.requested, u.seen.listAfter = request, true, time.Now()
	}
	if sync.Generation != u.seen.generation {
		u.seen.generation, u.seen.edited, u.seen.listAfter = sync.Generation, true, time.Now()
		u.interrupt()
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.interval = sync.Spec.PollInterval()
}

// dispatch starts a run if one is due, cancels one that is out of date, and
// returns the time until the next is due.
func (r *reconciler) dispatch(u *unit, j *job) time.Duration {
	outdated := j.goal != u.seen.goal || j.policies != u.seen.policies
	approved := u.newApproval(j.approvals)
	u.seen.goal, u.seen.policies = j.goal, j.policies

	u.mu.Lock()
	defer u.mu.Unlock()
	now := time.Now()
	if outdated || approved || j.requested {
		u.failures = 0
		u.lookBy(now, approved || j.requested)
	}
	if u.due.After(now) {
		return u.due.Sub(now)
	}
	switch run := u.run; {
	case u.due.IsZero():
	case run == nil:
		u.run = r.start(u, j, u.urgent)
		u.due, u.urgent = time.Time{}, false
	case outdated || approved || u.urgent && !run.urgent && !run.started.Load():
		run.cancel()
	case run.waiting.Load() && run.probing.CompareAndSwap(false, true):
		u.due, u.urgent = time.Time{}, false
		go run.probe()
	}
	// The run wakes the unit as it ends or starts to wait.
	return u.interval
}

func (r *reconciler) unitFor(sync *api.GitSync) *unit {
	name := sync.Unit()
	if u := r.lookup(name); u != nil && u.uid == sync.UID {
		return u
	}
	r.forget(name)
	u := &unit{name: name, uid: sync.UID, ledger: status.NewLedger(r.client, r.events, sync), pending: map[plan.Ref]bool{}}
	u.seen.request = sync.Annotations[api.RequestAnnotation]
	r.mu.Lock()
	defer r.mu.Unlock()
	r.units[name] = u
	return u
}

func (r *reconciler) lookup(name plan.Unit) *unit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.units[name]
}

func (r *reconciler) allUnits() []*unit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.units))
}

func (r *reconciler) forget(name plan.Unit) {
	r.mu.Lock()
	u := r.units[name]
	delete(r.units, name)
	r.mu.Unlock()
	if u == nil {
		return
	}
	u.mu.Lock()
	u.gone = true
	u.mu.Unlock()
	u.interrupt()
	r.watcher.Watch(name, nil)
	r.Poller.Leave(name.String())
	forgetMetrics(name)
}

// wake has a unit reconciled at a time, or now if that has passed.
func (r *reconciler) wake(name plan.Unit, when time.Time) {
	r.mu.Lock()
	queue := r.queue
	r.mu.Unlock()
	queue.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: name.Namespace, Name: name.Name}}, time.Until(when))
}

func (r *reconciler) onDrift(change drift.Change) {
	if u := r.lookup(change.Unit); u != nil {
		if when, sooner := u.notice(change); sooner {
			r.wake(u.name, when)
		}
	}
}
