package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/track"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

const defaultTimeout = 5 * time.Minute

// Sync plans, and carries the plan out. A denial, a hold and bad health are in
// the Result and are not errors. Once there is a plan, an error comes with a
// Result too. A sync with nothing to change writes nothing, and takes no lock.
func (e *Engine) Sync(ctx context.Context, request Request) (*Result, error) {
	switch {
	case e.client == nil:
		return nil, errOffline
	case request.Unit.Name == "" || request.Unit.Namespace == "":
		return nil, errors.New("a sync needs a unit, with a namespace and a name")
	case request.Base != nil:
		return nil, errors.New("a sync applies a whole revision, and takes no base")
	}
	request.Timeout = cmp.Or(request.Timeout, defaultTimeout)
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	lock := &unitLock{lost: func() { abort(inventory.ErrLockLost) }}
	defer lock.release()
	ctx = cluster.GuardWrites(ctx, lock.check)

	var earlier []plan.Change
	var deadline time.Time
	for {
		r := &run{lock: lock}
		if err := r.prepare(ctx, e, request); err != nil {
			return nil, r.scrub(err)
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(request.Timeout)
		}
		r.emit(Event{Type: Planned, Plan: r.plan()})
		err := r.carryOut(ctx, deadline)
		result := r.result()
		result.Written = append(earlier, result.Written...)
		if !errors.Is(err, errOutdated) {
			return result, r.scrub(cmp.Or(err, listed(r.failures()...)))
		}
		earlier = result.Written
		r.notice("%v", err)
	}
}

// errOutdated ends a run so that it is planned again.
var errOutdated = errors.New("planning again")

// run carries out one plan.
type run struct {
	*draft
	tracker *track.Tracker
	lock    *unitLock

	deadline time.Time
	// progressed is when a change was last made, or an object last turned healthy.
	progressed time.Time
	// judged is when the gate was last asked.
	judged time.Time
	// idle is how long the run has waited since it last doubted its previews.
	idle time.Duration
	// outlook is the last survey.
	outlook       outlook
	lastStep      int
	spentApproval bool
	// mendable are the nodes that depend on one of the run's changes.
	mendable map[int]bool

	emitting sync.Mutex
}

// prepare plans, and takes the lock if there is anything to write now.
func (r *run) prepare(ctx context.Context, e *Engine, request Request) (err error) {
	for {
		if r.draft, err = e.draft(ctx, request); err != nil {
			return err
		}
		if err := cmp.Or(r.refuseCiphertext(), r.judge(ctx, 0)); err != nil || r.verdict == plan.Denied {
			return err
		}
		r.recordUnchanged()
		if err := r.inventory.CheckSpare(ctx, r.state); err != nil {
			return err
		}
		if !r.mayWrite() && !r.inventory.Dirty() {
			return nil
		}
		if err := r.takeLock(ctx); !errors.Is(err, errOutdated) {
			return err
		}
	}
}

// mayWrite reports whether any change is left that the gate lets through.
func (r *run) mayWrite() bool {
	return slices.ContainsFunc(r.members, func(m *member) bool { return m.pending() && m.stop == "" })
}

func (r *run) refuseCiphertext() error {
	const advice = "it is encrypted and there is no key for it, so nothing was applied; give the key"
	var errs []error
	for _, origin := range r.revision.Unidentified {
		if len(r.request.Only) == 0 {
			errs = append(errs, fmt.Errorf("%s: %s", origin, advice))
		}
	}
	for _, m := range r.members {
		if m.preview != nil && m.changes() && len(m.preview.Object.UnknownPaths) > 0 {
			errs = append(errs, m.preview.Object.Errorf(advice))
		}
	}
	return listed(errs...)
}

func (r *run) emit(event Event) {
	if r.request.Progress == nil {
		return
	}
	r.emitting.Lock()
	defer r.emitting.Unlock()
	r.request.Progress(event)
}

func (r *run) notice(format string, args ...any) {
	r.emit(Event{Type: Notice, Message: fmt.Sprintf(format, args...)})
}

func (r *run) failures() []error {
	var errs []error
	for _, m := range r.inOrder() {
		switch {
		case m.failure == nil:
		case m.preview != nil:
			errs = append(errs, m.preview.Object.Errorf("%w", m.failure))
		default:
			errs = append(errs, fmt.Errorf("%s: %w", m.Ref, m.failure))
		}
	}
	return errs
}

func (r *run) result() *Result {
	result := &Result{Plan: r.plan(), Unhealthy: r.stuckPools()}
	for _, m := range r.inOrder() {
		switch {
		case m.failure != nil:
			result.Failed = append(result.Failed, Setback{m.change.Change, r.scrub(m.failure).Error()})
		case m.change.Done || m.deleting:
			result.Written = append(result.Written, m.change.Change)
		default:
			result.Skipped = append(result.Skipped, Setback{m.change.Change, r.whySkipped(m)})
		}
	}
	for _, m := range r.outlook.awaited {
		if !m.rolling && !r.healthy(m) {
			result.Unhealthy = append(result.Unhealthy, r.healthOf(m))
		}
	}
	return result
}
