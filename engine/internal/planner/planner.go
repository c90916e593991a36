// Package planner works out what a sync would do. It only reads from the cluster.
//
// Build runs the stages in order, and each hands its result to the next:
//
//	discover.go  which cluster this is, and what it serves
//	inventory.go what earlier syncs have recorded
//	render.go    the objects that the source holds; lookups.go, what its charts find in the cluster;
//	             takeover.go, what another tool has installed; events.go, the hooks of a failure or a deletion
//	compare.go   what differs from the cluster; removals.go, what has left the source
//	assess.go    the health of the objects as they stand
//	order.go     the graph of changes, and its steps
//	forecast.go  what the changes do to nodes; rollouts.go, to pods; partners.go, together with other units
//
// The result is a Draft, which does not change afterwards. PlanTree, in tree.go, takes
// units that are rendered already, compares them in its own way, and shares the later stages.
package planner

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/internal/redact"
	"github.com/gitopsctl/gitopsctl/sources"
)

// Environment is the cluster to plan against, and the rules to plan by.
type Environment struct {
	// Exactly one of Client and Snapshot is set.
	Client   *cluster.Client
	Snapshot *cluster.Snapshot
	// Leases is set with Client.
	Leases *inventory.ReleasedLeases

	ClusterName string
	// NewGate returns the gate of one plan, or nil for no gate.
	NewGate    func() Gate
	Health     *health.Registry
	Disruptors []forecast.Disruptor

	// Now is the time that gates, forecasts and health rules are told. A caller may fix it.
	Now func() time.Time
	// Clock measures waits and timeouts.
	Clock clock.Clock
}

// Reader reads the cluster or the snapshot, with the engine's own identity.
func (e Environment) Reader() cluster.Reader {
	if e.Client != nil {
		return e.Client
	}
	return e.Snapshot
}

// sharedReader is Reader for the objects that every unit reads.
func (e Environment) sharedReader() cluster.Reader {
	if e.Client != nil {
		return e.Client.SharedReader()
	}
	return e.Snapshot
}

// SnapshotTime is when the snapshot was taken. It is zero for a kubectl dump, and for a live cluster.
func (e Environment) SnapshotTime() time.Time {
	if e.Snapshot == nil {
		return time.Time{}
	}
	return e.Snapshot.Header.Time
}

// StateTime is the time at which to judge objects. Those in a snapshot have not aged since it was taken.
func (e Environment) StateTime() time.Time { return cmp.Or(e.SnapshotTime(), e.Now()) }

// Request says what to plan. The fields are those of engine.Request, which describes them.
type Request struct {
	Source, Base  sources.Source
	Unit          plan.Unit
	Namespace     string
	User          string
	NoPrune       bool
	Only          []string
	Approvals     []string
	Ignore        []plan.IgnoreRule
	AssumeRevoked bool
	DeleteHooks   bool
	Partners      forecast.Partners
}

// Build plans a request, short of asking the gate for its findings. Its error holds no secret value.
func Build(ctx context.Context, env Environment, request Request) (*Draft, error) {
	request.Namespace = cmp.Or(request.Namespace, metav1.NamespaceDefault)
	scrubber := &redact.Scrubber{}
	draft, err := build(ctx, env, request, scrubber)
	return draft, scrubber.Error(err)
}

// build teaches scrubber each secret value as soon as a stage has read it.
func build(ctx context.Context, env Environment, request Request, scrubber *redact.Scrubber) (*Draft, error) {
	target, err := discover(ctx, env, request)
	if err != nil {
		return nil, err
	}
	stored, err := readInventory(ctx, target)
	if err != nil {
		return nil, err
	}
	source, err := render(ctx, target, request, stored, scrubber)
	if err != nil {
		return nil, err
	}
	return planRendered(ctx, target, request, stored, source, scrubber)
}

// planRendered runs the stages that follow the render.
func planRendered(ctx context.Context, target target, request Request, stored *inventory.Inventory, source rendered, scrubber *redact.Scrubber) (*Draft, error) {
	compared, err := compare(ctx, target, request, stored, source, scrubber)
	if err != nil {
		return nil, source.asHookError(err)
	}
	draft, impact, err := newDraft(ctx, target, request, source, compared, scrubber)
	if err != nil {
		return nil, err
	}
	joint, err := draft.forecastWithPartners(ctx, target.Reader(), changesOf(draft.Objects), impact, draft.hasChange)
	if err != nil {
		return nil, err
	}
	draft.input.Forecast = joint.Forecast
	draft.input.Rollouts = draft.forecastRollouts(ctx, draft.inSyncOrder())
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return draft, nil
}

// newDraft runs the stages that follow the comparison, short of simulating drains.
func newDraft(ctx context.Context, target target, request Request, source rendered, compared comparison, scrubber *redact.Scrubber) (*Draft, *forecast.Impact, error) {
	env := target.Environment
	objects := assessHealth(ctx, target, compared.objects)
	rollout, poolHealth := resumeRollout(ctx, target, compared.applier.Inventory.Rollouts(), objects)
	impact, err := assessImpact(ctx, env, changesOf(objects))
	if err != nil {
		return nil, nil, err
	}
	objects = markDisruptive(objects, impact)

	gate := env.NewGate()
	readsNodes := needsNodes(gate, objects)
	input := newInput(plan.InputUnit{Unit: request.Unit, Size: compared.size}, source.revision.ID, objects, poolHealth, scrubber)
	input.Cluster = target.facts(ctx, readsNodes)
	declared, err := declaredOrder(ctx, gate, input, env.Now())
	if err != nil {
		return nil, nil, err
	}
	ordered, err := orderChanges(ctx, target, objects, append(source.hookEdges(objects), declared...), impact.Order())
	if err != nil {
		return nil, nil, err
	}
	input.Changes = ordered.changes

	return &Draft{
		Request: request, Objects: ordered.objects, Graph: ordered.graph, Rollout: rollout, Scrubber: scrubber,
		UserClient: target.user, Applier: compared.applier, Pruner: compared.pruner, Release: compared.release,
		target: target, tenant: newTenantView(request, target.user), source: source, gate: gate, readsNodes: readsNodes, input: input,
		remarks:     source.remarks.plus(compared.remarks).plus(deletedHookWarnings(objects)).plus(ordered.remarks),
		verdictPlan: newVerdictPlan(target.id, request, ordered),
	}, impact, nil
}

// ObjectErrors returns the errors that are not nil as one error, which prints them one to a line.
func ObjectErrors(errs []error) error { return errlist.WithHeading("%d objects have errors", errs) }
