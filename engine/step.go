package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/internal/apply"
	"github.com/gitopsctl/gitopsctl/engine/internal/parallel"
	"github.com/gitopsctl/gitopsctl/engine/internal/pools"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
)

const (
	firstRetry   = 250 * time.Millisecond
	slowestRetry = 4 * time.Second
	briefTries   = 2
	// dependencyPatience is how long after the run's last progress a missing dependency may still turn up.
	dependencyPatience = 15 * time.Second
)

// attempt is how a member has fared in a sync.
type attempt struct {
	tries     int
	retryAt   time.Time
	lastError error
	// failure is the error that ended its tries.
	failure   error
	written   apply.Written
	writtenAt time.Time
	// cutOff is set if the run ended during a write, whose outcome is then unknown.
	cutOff bool
	// deleting is set while a finalizer holds the object.
	deleting bool
	// rolling is set while a pool that it set rolling has not been seen to finish.
	rolling bool

	tracked      bool
	announced    bool
	announcement string
}

// step gates a batch of changes again, and makes those that may go ahead.
func (r *run) step(ctx context.Context, batch []*member) error {
	if err := r.rejudge(ctx, batch); err != nil || r.verdict == plan.Denied {
		return err
	}
	if batch = slices.DeleteFunc(batch, func(m *member) bool { return m.stop != "" }); len(batch) == 0 {
		return nil
	}
	if err := r.takeLock(ctx); err != nil {
		return err
	}
	if err := r.writeAhead(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(batch, func(m *member) bool { return m.preview != nil && m.preview.NeedsDiscovery() }) {
		// If this fails, so do the writes that needed it, and they are retried.
		_, _ = r.client.Rediscover(ctx)
	}
	rollout, err := pools.Before(ctx, r.state, r.forecastOf(batch))
	if err != nil {
		return err
	}
	if step := batch[0].change.Step; step > r.lastStep {
		r.lastStep = step
		r.emit(Event{Type: StepStarted, Step: step})
	}
	parallel.Each(batch, func(_ int, m *member) { r.try(ctx, m) })
	if err := r.recordWrites(ctx, batch); err != nil {
		return err
	}
	if rollout != nil {
		r.follow(ctx, rollout, batch)
	}
	if slices.ContainsFunc(batch, func(m *member) bool { return m.pending() && errors.Is(m.lastError, apply.ErrScope) }) {
		return cmp.Or(r.save(ctx), fmt.Errorf("a new kind has turned out to have another scope than its manifest suggested, so %w", errOutdated))
	}
	return nil
}

// try makes one change. It touches no state but the member's.
func (r *run) try(ctx context.Context, m *member) {
	if ctx.Err() != nil {
		return
	}
	var err error
	if m.preview == nil {
		err = r.remove(ctx, m)
	} else if m.written, err = r.applier.Write(ctx, m.preview); err == nil {
		m.change.Done, m.tracked = true, true
		r.tracker.Track(m.written.Object)
	}
	m.tries++
	m.lastError = err
	switch {
	case err == nil:
		m.writtenAt = time.Now()
		r.emit(Event{Type: Written, Object: m.Ref, Action: m.change.Action})
	case ctx.Err() != nil:
		m.lastError, m.cutOff = nil, true
	case r.worthRetrying(m):
		m.retryAt = time.Now().Add(min(firstRetry<<min(m.tries-1, 8), slowestRetry))
	default:
		r.fail(m)
	}
}

func (r *run) worthRetrying(m *member) bool {
	switch apply.RetryOf(m.lastError) {
	case apply.Briefly:
		return m.tries < briefTries && time.Now().Before(r.deadline)
	case apply.WhileProgressing:
		return time.Since(r.progressed) < dependencyPatience && time.Now().Before(r.deadline) || m.tries == 1
	case apply.UntilTimeout:
		return time.Now().Before(r.deadline)
	default:
		return false
	}
}

func (r *run) fail(m *member) {
	m.failure = m.lastError
	r.emit(Event{Type: Failed, Object: m.Ref, Action: m.Action, Message: r.scrub(m.failure).Error()})
}

func (r *run) giveUpRetries() {
	for _, m := range r.where(func(m *member) bool { return m.pending() && m.lastError != nil && m.stop == "" }) {
		r.fail(m)
	}
}

func (r *run) remove(ctx context.Context, m *member) error {
	if m.deletes() && !m.deleting {
		if err := r.contents().Check(ctx, m.Object); err != nil {
			return err
		}
	}
	entry, _ := r.inventory.Get(m.Ref)
	if entry.UID == "" {
		entry.UID = m.Object.GetUID()
	}
	did, done, err := r.pruner.Remove(ctx, m.Ref, entry, m.Action)
	if err != nil {
		return err
	}
	m.change.Action, m.change.Done, m.deleting = did, done, !done
	m.health = health.Result{Status: health.Progressing, Reason: "Terminating", Message: "is being deleted, and its finalizers have not let it go yet"}
	waited := time.Since(cmp.Or(m.writtenAt, time.Now()))
	m.retryAt = time.Now().Add(min(max(firstRetry, waited/4), slowestRetry))
	return nil
}

// pollDeletions forgets the objects that have gone since they were deleted.
func (r *run) pollDeletions(ctx context.Context) {
	due := r.where(func(m *member) bool { return m.deleting && time.Now().After(m.retryAt) })
	parallel.Each(due, func(_ int, m *member) {
		if r.remove(ctx, m) != nil {
			m.retryAt = time.Now().Add(slowestRetry)
		}
	})
	for _, m := range due {
		if m.change.Done {
			r.inventory.Forget(m.Ref)
			r.progressed = time.Now()
		}
	}
}
