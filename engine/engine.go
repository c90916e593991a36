package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/pools"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// ErrBusy means that another run of the unit held its lock for the whole of the timeout.
var ErrBusy = inventory.ErrBusy

var errOffline = errors.New("this needs a live cluster, not a snapshot")

// Options are an Engine's extension points.
type Options struct {
	// Gate may be nil, and then nothing is held, not even the deletion of everything.
	Gate Gate
	// NewGate, if set, is used in place of Gate. It is called once for each plan,
	// so the gate that it returns may keep its work from one check to the next.
	NewGate func() Gate
	// Assessors are asked before the built-in ones.
	Assessors []health.Assessor
	// Disruptors are asked as well as the built-in ones.
	Disruptors []forecast.Disruptor
	// ClusterName is what gates and snapshots call the cluster.
	ClusterName string
	// Now is the clock of gates, forecasts and health rules; time.Now if nil.
	// The last two go by a snapshot's own time, if it has one.
	Now func() time.Time
}

// Engine works on one cluster, or on a snapshot of one. It is safe for concurrent use.
type Engine struct {
	// Exactly one of client and snapshot is set, and state is that one.
	client   *cluster.Client
	snapshot *cluster.Snapshot
	state    cluster.Reader

	options Options
	health  *health.Registry
	now     func() time.Time
}

// New returns an Engine for a live cluster. It sends no request.
func New(config *rest.Config, options Options) (*Engine, error) {
	client, err := cluster.Connect(config)
	if err != nil {
		return nil, err
	}
	return (&Engine{client: client, state: client}).WithOptions(options), nil
}

// Offline returns an Engine that plans against a snapshot or a kubectl dump, and
// cannot sync. With a nil snapshot it knows nothing of the cluster.
func Offline(snapshot io.Reader, options Options) (*Engine, error) {
	saved := &cluster.Snapshot{}
	if snapshot != nil {
		var err error
		if saved, err = cluster.ReadSnapshot(snapshot); err != nil {
			return nil, err
		}
	}
	return (&Engine{snapshot: saved, state: saved}).WithOptions(options), nil
}

// WithOptions returns an Engine with other options on the same connection.
func (e *Engine) WithOptions(options Options) *Engine {
	other := *e
	other.options, other.health, other.now = options, health.NewRegistry(options.Assessors...), options.Now
	if other.now == nil {
		other.now = time.Now
	}
	return &other
}

// Plan says what Sync would do. It writes nothing.
func (e *Engine) Plan(ctx context.Context, request Request) (*plan.Plan, error) {
	d, err := e.draft(ctx, request)
	if err == nil {
		err = d.judge(ctx, 0)
	}
	if err != nil {
		return nil, d.scrub(err)
	}
	return d.plan(), nil
}

// Inspect is Plan, and also returns what the gate's Check was given.
func (e *Engine) Inspect(ctx context.Context, request Request) (*plan.Plan, *plan.Input, error) {
	d, err := e.draft(ctx, request)
	if err == nil {
		err = d.judge(ctx, 0)
	}
	if err != nil {
		return nil, nil, d.scrub(err)
	}
	return d.plan(), d.input(0), nil
}

// Input returns what the Gate's Check is given at plan time.
func (e *Engine) Input(ctx context.Context, request Request) (*plan.Input, error) {
	d, err := e.draft(ctx, request)
	if err != nil {
		return nil, d.scrub(err)
	}
	return d.input(0), nil
}

// Forget deletes a unit's inventory. Its objects stay, for any unit to adopt.
func (e *Engine) Forget(ctx context.Context, unit plan.Unit) error {
	if e.client == nil {
		return errOffline
	}
	return inventory.Delete(ctx, e.client, unit)
}

// unitObjects lists a unit's objects, and how to judge those that may be gone: Jobs, hooks and pools.
func (e *Engine) unitObjects(ctx context.Context, unit plan.Unit) (refs []plan.Ref, finished map[plan.Ref]health.Result, err error) {
	inv, err := inventory.Load(ctx, e.state, unit)
	if err != nil {
		return nil, nil, err
	}
	if refs = inv.Refs(); len(refs) == 0 {
		return nil, nil, fmt.Errorf("unit %s has no objects in this cluster; check --name and the context", unit)
	}
	finished = map[plan.Ref]health.Result{}
	for _, ref := range refs {
		if entry, _ := inv.Get(ref); entry.Outcome.Status != "" {
			finished[ref] = resultOf(entry.Outcome)
		}
	}
	// What a pool is still rolling out is not done, however its objects look.
	for _, rollout := range inv.Rollouts() {
		if pool := pools.Ref(rollout.Pool); !slices.Contains(refs, pool) {
			refs = append(refs, pool)
			finished[pool] = health.Result{Status: health.Healthy, Message: "has been deleted"}
		}
	}
	return refs, finished, nil
}
