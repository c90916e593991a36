package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/internal/track"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
)

const (
	// tick is how often a waiting run looks at its timers.
	tick = 250 * time.Millisecond
	// rejudgeEvery is how often a gate that says wait is asked again.
	rejudgeEvery = 2 * time.Second
	// trustFor is how long a run may wait before it reads its objects again.
	trustFor = 30 * time.Second
)

// carryOut makes each change as soon as what it waits for allows. It goes step
// by step, but a change that has to wait holds back only its own dependents.
func (r *run) carryOut(ctx context.Context, deadline time.Time) error {
	if r.verdict == plan.Denied {
		return nil
	}
	r.deadline, r.progressed, r.judged = deadline, time.Now(), time.Now()
	r.mendable = r.graph.Dependents(nodesOf(r.where((*member).changes)), false)
	r.tracker = track.New(ctx, r.user, r.health, r.now)
	defer r.tracker.Close()
	for _, m := range r.members {
		switch {
		case m.Object == nil:
			m.tracked = true
			r.tracker.Follow(m.Ref, health.Result{Status: health.Unknown, Reason: "NotRead", Message: "has not been read yet"})
		case m.preview != nil && m.live != nil && !m.preview.Finished:
			m.tracked = true
			r.tracker.Track(m.live)
		}
	}
	err := r.loop(ctx)
	if err == nil {
		r.awaitRollout(ctx)
		// What turned healthy in that last look is not reported, so what waited for it must not be left out.
		if len(r.survey().ready) > 0 {
			err = r.loop(ctx)
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(err, errOutdated) {
		return err
	}
	return cmp.Or(err, r.finish(ctx))
}

func (r *run) loop(ctx context.Context) error {
	for ctx.Err() == nil && r.verdict != plan.Denied {
		r.refreshHealth()
		r.outlook = r.survey()
		r.announce()
		var err error
		switch {
		case len(r.outlook.ready) > 0:
			err = r.step(ctx, r.outlook.ready)
		case !r.outlook.hopeful || time.Now().After(r.deadline):
			r.giveUpRetries()
			return nil
		default:
			err = r.wait(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// wait returns when something may have changed.
func (r *run) wait(ctx context.Context) error {
	started := time.Now()
	select {
	case <-ctx.Done():
		return nil
	case <-r.tracker.Changed():
		// A survey costs time in proportion to the unit, so let the changes gather.
		time.Sleep(time.Duration(len(r.members)) * 10 * time.Microsecond)
	case <-time.After(tick):
	}
	r.idledSince(started)
	r.pollDeletions(ctx)
	if time.Since(r.rolloutChecked) > checkPoolsEvery {
		r.checkRollout(ctx)
	}
	waiting := r.where(func(m *member) bool { return m.stop == plan.Wait })
	if len(waiting) == 0 || time.Since(r.judged) < rejudgeEvery {
		return nil
	}
	r.refreshHealth()
	return cmp.Or(r.yieldLock(ctx), r.rejudge(ctx, waiting))
}

// idledSince counts a wait. After enough of them, objects are read again before they are written.
func (r *run) idledSince(started time.Time) {
	if r.idle += time.Since(started); r.idle > trustFor {
		r.idle = 0
		for _, m := range r.where(func(m *member) bool { return m.pending() && m.preview != nil }) {
			m.preview.Doubt()
		}
	}
}

// rejudge asks the gate about the cluster as it is now, for the earliest step of next.
func (r *run) rejudge(ctx context.Context, next []*member) error {
	step, disruptive := next[0].change.Step, false
	for _, m := range next {
		step, disruptive = min(step, m.change.Step), disruptive || m.Disruptive
	}
	if disruptive {
		impact, err := r.impact(ctx)
		if err != nil {
			return err
		}
		if err := r.simulate(ctx, impact); err != nil {
			return err
		}
	}
	r.readFacts(ctx)
	id, verdict := r.id, r.verdict
	if err := r.judge(ctx, step); err != nil {
		return err
	}
	if r.verdict != verdict || r.id != id && r.verdict != plan.Allowed {
		r.emit(Event{Type: Rejudged, Plan: r.plan()})
	}
	r.judged = time.Now()
	if r.lapsed {
		r.lapsed = false
		r.notice("the approval has lapsed, since the forecast has turned blocked")
	}
	return nil
}

func (r *run) refreshHealth() {
	for _, m := range r.members {
		if !m.tracked || m.rolling {
			continue
		}
		was := m.health.Status
		if m.health = r.tracker.Result(m.Ref); m.health.Status.OK() && !was.OK() {
			r.progressed = time.Now()
		}
		// The cure for a stuck Deployment is often a change to something that it uses.
		if m.health.Reason == "ProgressDeadlineExceeded" && r.mendable[m.node] && !m.changes() {
			m.health.Final = false
		}
		r.recordOutcome(m)
	}
}
