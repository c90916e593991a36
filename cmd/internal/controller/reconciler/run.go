package reconciler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/status"
	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// run is one pass of the engine over one unit: a read-only look, a sync, or both.
type run struct {
	*job
	r      *reconciler
	unit   *unit
	urgent bool

	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}
	// started is set once it has had a slot, waiting while it has given that up,
	// and probing while a look for drift goes on beside the wait.
	started, waiting, probing atomic.Bool

	// The rest is for the run's own goroutine, and the engine's calls to progress.
	ticket     ticket
	kinds      map[schema.GroupKind]bool
	plan       *plan.Plan
	drifted    map[plan.Ref]bool
	repaired   []plan.Ref
	approvedBy string
	narrator   narrator
}

func (r *reconciler) start(u *unit, j *job, urgent bool) *run {
	run := &run{job: j, r: r, unit: u, urgent: urgent, done: make(chan struct{}), ticket: ticket{slots: r.slots, urgent: urgent}}
	r.mu.Lock()
	run.ctx, run.cancel = context.WithCancel(r.leading)
	r.mu.Unlock()
	go func() {
		defer close(run.done)
		reason := run.execute()
		run.ticket.leave()
		run.cancel()
		u.ended(reason)
		r.wake(u.name, time.Now())
	}()
	return run
}

// execute returns how the run ended, or "" if it was interrupted.
func (run *run) execute() (reason api.Reason) {
	defer run.survive(func() {
		run.narrator.stop()
		reason = run.conclude(nil, errors.New("an internal error stopped the sync; the controller's log has the details"))
	})
	if run.ticket.take(run.ctx) != nil {
		return ""
	}
	run.started.Store(true)
	if run.obstacle != nil && run.unit.ledger.Accepted().Revision != run.goal.Commit {
		// A newer commit went in while this job was being prepared.
		return ""
	}
	if run.changesNothing() {
		return run.carryOver()
	}
	began := time.Now()
	run.unit.dropBaseline()
	if state, stands := run.review(); stands {
		run.unit.rest(began)
		run.record(state, 0)
		return state.Reason
	}
	request := run.request()
	request.Progress = run.progress
	result, err := run.engine(run.noteKinds).Sync(run.ctx, request)
	run.narrator.stop()
	if result == nil || len(result.Written) == 0 {
		run.unit.rest(began)
	}
	if run.ctx.Err() != nil {
		run.interrupted(result)
		return ""
	}
	reason = run.conclude(result, err)
	syncs.WithLabelValues(string(reason)).Inc()
	syncDuration.Observe(time.Since(began).Seconds())
	if reason == api.Synced {
		run.keepBaseline()
	} else if good := run.fallback(result, err); good != "" {
		run.enforce(good)
	}
	return reason
}

// survive, when deferred, keeps one unit's input from bringing down every unit.
func (run *run) survive(then func()) {
	if recover() != nil {
		slog.Error("a run panicked", "gitsync", run.unit.name.String(), "stack", string(debug.Stack()))
		then()
	}
}

func (run *run) progress(event engine.Event) {
	switch event.Type {
	case engine.Planned:
		run.planned(event.Plan)
	case engine.Rejudged:
		run.plan = event.Plan
		run.narrate(event.Plan)
	case engine.StepStarted:
		run.resume()
	case engine.Written:
		run.written(event.Object)
	case engine.Awaiting:
		run.pause()
		run.narrator.awaiting(event.Object, event.Message)
	case engine.Settled:
		run.narrator.settled(event.Object)
	case engine.Notice:
		run.noticed(event.Message)
	case engine.Failed:
	}
}

func (run *run) pause() {
	run.ticket.leave()
	if !run.waiting.Swap(true) {
		run.r.wake(run.unit.name, time.Now())
	}
}

func (run *run) resume() {
	if run.waiting.Swap(false) {
		run.narrator.settled(plan.Ref{})
		// A sync that is under way goes before those that have not begun.
		run.ticket.urgent = true
		_ = run.ticket.take(run.ctx) // the engine sees the same cancellation
	}
}

// noticed takes a notice for the start of a wait: for the unit's lock, or for nodes.
func (run *run) noticed(message string) {
	run.pause()
	if run.plan == nil {
		run.report(run.ctx, status.State{Version: run.goal.Version, Reason: api.Busy, Message: message})
		return
	}
	slog.Info(message, "gitsync", run.unit.name.String(), "revision", run.goal.Commit)
	run.narrator.awaiting(plan.Ref{}, message)
}

func (run *run) planned(p *plan.Plan) {
	run.resume()
	run.plan, run.drifted = p, run.unit.adopt(run.goal, p)
	if p.Verdict == plan.Denied {
		return
	}
	run.watch()
	if !run.removing() {
		run.accept()
	}
	run.narrate(p)
}

func (run *run) accept() {
	source := run.sync.Spec.Source
	run.unit.ledger.Accept(api.Accepted{URL: source.URL, Ref: source.Ref, Revision: run.goal.Commit, Generation: run.goal.Generation})
}

// narrate keeps the status up with the sync, and shows the plan while some of it is stopped.
func (run *run) narrate(p *plan.Plan) {
	if p.Verdict == plan.Denied {
		return // the sync is about to end
	}
	run.narrator.start(func(activity string) {
		state := status.State{Version: run.goal.Version, Reason: api.Progressing, Message: activity}
		if run.unit.isStopped(p) {
			state = state.StoppedBy(p)
		}
		run.report(run.ctx, state)
	}, "applying "+api.ShortRevision(run.goal.Commit))
}

func (run *run) written(object plan.Ref) {
	run.spendApproval(run.plan, object)
	u := run.unit
	u.mu.Lock()
	delete(u.pending, object)
	contested := run.drifted[object] && u.pacer.Repaired(object, time.Now())
	u.mu.Unlock()
	if run.drifted[object] {
		run.repaired = append(run.repaired, object)
		repairs.WithLabelValues(u.name.Namespace, u.name.Name).Inc()
	}
	if contested {
		u.ledger.Event(corev1.EventTypeWarning, "Contested", fmt.Sprintf("something keeps changing %s back, so its repairs are slowed down; "+
			"kubectl get --show-managed-fields names the writer, and spec.ignore leaves a field to it", object))
	}
}

func (run *run) conclude(result *engine.Result, err error) api.Reason {
	if errors.Is(err, engine.ErrBusy) {
		return api.Busy
	}
	if err == nil && run.removing() && status.Ended(run.goal.Version, result, nil).Reason == api.Synced {
		err = run.r.Engine.Forget(run.ctx, run.unit.name)
	}
	state := status.Ended(run.goal.Version, result, err)
	if good := run.fallback(result, err); good != "" {
		state.Message = strings.TrimSuffix(state.Message, ".") + stillEnforcing(good)
	}
	run.record(state, run.account(result))
	return state.Reason
}

// account settles what a sync wrote, and returns how many objects that was.
func (run *run) account(result *engine.Result) int {
	if result == nil {
		return 0
	}
	// A hold that arose part-way is only in the final plan.
	for _, change := range result.Written {
		run.spendApproval(result.Plan, change.Object)
	}
	if n := len(run.repaired); n > 0 {
		run.unit.ledger.Event(corev1.EventTypeNormal, "DriftRepaired", fmt.Sprintf("repaired %s%s", run.repaired[0], status.AndMore(n)))
	}
	return len(result.Written)
}

func (run *run) record(state status.State, changes int) {
	record := api.Record{
		Revision: run.goal.Commit, Outcome: state.Reason, Changes: changes,
		Drift: changes > 0 && len(run.repaired) == changes, ApprovedBy: run.approvedBy,
	}
	if state.Reason != api.Synced {
		record.Message = state.Message
	}
	run.unit.ledger.Record(record)
	run.report(run.ctx, state)
}

// interrupted leaves the status to the run that follows.
func (run *run) interrupted(result *engine.Result) {
	if changes := run.account(result); changes > 0 {
		run.unit.ledger.Record(api.Record{Revision: run.goal.Commit, Outcome: api.Superseded, Changes: changes, ApprovedBy: run.approvedBy})
		run.unit.ledger.Unsettle()
	}
}

// report leaves a write that fails to the next Reconcile.
func (run *run) report(ctx context.Context, state status.State) {
	if err := run.unit.ledger.Report(ctx, state); err != nil && ctx.Err() == nil {
		slog.Warn("cannot write the status", "gitsync", run.unit.name.String(), "error", err)
	}
}

// lastWords is a context for a write that must be made even by a cancelled run.
func (run *run) lastWords() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(run.ctx), 10*time.Second)
}

func (run *run) noteKinds(input *plan.Input) {
	if input.Step > 0 {
		return
	}
	run.kinds = map[schema.GroupKind]bool{}
	for _, object := range input.Objects {
		run.kinds[refOf(object).GroupKind()] = true
	}
}

// watch starts the drift watches. It comes before the first write, so that they cover a long wait.
func (run *run) watch() {
	run.unit.mu.Lock()
	defer run.unit.mu.Unlock()
	if !run.unit.gone {
		run.r.watcher.Watch(run.unit.name, run.kinds)
	}
}
