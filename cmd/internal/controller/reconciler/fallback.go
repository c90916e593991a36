package reconciler

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// fallbackTimeout bounds a repair's waits, during which further drift is not seen to.
const fallbackTimeout = 30 * time.Second

func stillEnforcing(commit string) string { return "; still enforcing " + api.ShortRevision(commit) }

// fallback returns the commit to enforce when a sync could write none of the goal's, or "".
func (run *run) fallback(result *engine.Result, err error) string {
	unplanned := result == nil && !errors.Is(err, engine.ErrBusy)
	denied := result != nil && result.Plan.Verdict == plan.Denied && len(result.Plan.Changes) > 0
	good := run.unit.ledger.LastGood(run.goal.Generation)
	if run.removing() || good == run.goal.Commit || !unplanned && !denied {
		return ""
	}
	return good
}

// enforce repairs drift from an earlier commit, through the gate. It deletes nothing and
// uses no approval, and the status goes on saying what is wrong with the newest commit.
func (run *run) enforce(commit string) {
	repair, err := repairAt(run, commit)
	if err != nil {
		return // the goal's source opened with the same options
	}
	request := repair.request()
	request.NoPrune, request.NoWait = true, true
	request.Timeout = min(cmp.Or(request.Timeout, fallbackTimeout), fallbackTimeout)
	request.Progress = func(event engine.Event) {
		switch event.Type {
		case engine.Planned:
			repair.plan = event.Plan
			repair.watch()
		case engine.StepStarted:
			_ = run.ticket.take(run.ctx) // the engine sees the same cancellation
		case engine.Written:
			repair.drifted[event.Object] = true
			repair.written(event.Object)
		case engine.Awaiting, engine.Notice:
			run.ticket.leave()
		default:
		}
	}
	result, err := repair.engine(repair.noteKinds).Sync(run.ctx, request)
	if err != nil && run.ctx.Err() == nil {
		slog.Warn("cannot enforce the last good revision", "gitsync", run.unit.name.String(), "revision", commit, "error", err)
	}
	repair.account(result)
}

func repairAt(failed *run, commit string) (*run, error) {
	source, err := failed.open(commit)
	j := *failed.job
	j.goal.Commit, j.source, j.approvals = commit, &renderOnce{source: source}, nil
	return &run{job: &j, r: failed.r, unit: failed.unit, ctx: failed.ctx, drifted: map[plan.Ref]bool{}}, err
}
