package reconciler

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/drift"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/gate"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/status"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

const (
	// settleTime lets a burst of changes, such as a kubectl apply, end before the look.
	settleTime = 100 * time.Millisecond
	// shortestRest keeps an object that never stops changing from keeping its unit busy.
	shortestRest = 300 * time.Millisecond
	longestRest  = time.Second
	// busyRetry is how often a unit that another process holds is tried.
	busyRetry = 2 * time.Second
	// waitingRecheck is how often a wait is looked at again, once a sync has given up on it.
	waitingRecheck = 30 * time.Second
	// syncedRecheck catches what no watch shows, such as a new mutating webhook.
	syncedRecheck = time.Hour
)

// goal is all that decides what a unit's objects should be.
type goal struct {
	status.Version
	// references is a digest of the Secrets and ConfigMaps that the spec names.
	references string
}

// unit is what is remembered of one GitSync. Losing it costs one read-only look.
type unit struct {
	name   plan.Unit
	uid    types.UID
	ledger *status.Ledger

	// seen is for Reconcile alone, which never runs twice at once for a unit.
	seen struct {
		generation int64
		request    string
		// listAfter is when git was last asked for afresh; requested and edited say why, until it answers.
		listAfter         time.Time
		requested, edited bool
		goal              goal
		policies          *gate.Policies
		approvals         map[types.UID]bool
	}

	mu       sync.Mutex
	run      *run
	interval time.Duration
	// reason is how the last run ended.
	reason api.Reason
	// due is when to look at the cluster next.
	due       time.Time
	urgent    bool
	restUntil time.Time
	// statusMoved is set when an object's status changed during the run.
	statusMoved bool
	// baseline is nil unless the unit was found synced, and none of its objects has
	// changed since. stirred is set when one has changed since the last comparison began.
	baseline *baseline
	stirred  bool
	failures int
	pacer    drift.Pacer
	// pending are the changes of the last plan, made for planned, that are not yet written.
	planned goal
	pending map[plan.Ref]bool
	gone    bool
}

// lookBy brings the next look forward. The caller holds mu.
func (u *unit) lookBy(when time.Time, urgent bool) bool {
	u.urgent = u.urgent || urgent
	if u.due.IsZero() || when.Before(u.due) {
		u.due = when
		return true
	}
	return false
}

// notice schedules a look for a change in the cluster, and returns its time if that is news.
func (u *unit) notice(change drift.Change) (time.Time, bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	now := time.Now()
	when := now.Add(settleTime)
	u.baseline, u.stirred = nil, true
	switch {
	case !change.StatusOnly:
		when = latest(when, u.pacer.NotBefore(change.Object))
	case u.run != nil:
		// The engine watches health itself, but may have taken its last look.
		u.statusMoved = true
		return time.Time{}, false
	default:
		when = now.Add(u.healthDelay())
	}
	when = latest(when, u.restUntil)
	return when, u.lookBy(when, !change.StatusOnly && change.Object != plan.Ref{})
}

// healthDelay is how soon a change of status is looked at. The caller holds mu.
func (u *unit) healthDelay() time.Duration {
	if u.reason == api.Unhealthy || u.reason == api.Waiting {
		return shortestRest
	}
	return u.interval
}

// rest keeps changes in the cluster from causing a look for as long as a needless one took.
func (u *unit) rest(began time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.restUntil = time.Now().Add(min(max(time.Since(began), shortestRest), longestRest))
	if !u.due.IsZero() {
		u.due = latest(u.due, u.restUntil)
	}
}

// ended schedules what follows a run. The reason is empty if it was interrupted.
func (u *unit) ended(reason api.Reason) {
	u.mu.Lock()
	defer u.mu.Unlock()
	now, after := time.Now(), u.interval
	switch reason {
	case "":
		after = 0
	case api.Synced:
		if after = syncedRecheck; u.baseline != nil {
			after = u.baseline.expires.Sub(now)
		}
	case api.Busy:
		after = busyRetry
	case api.Waiting, api.Unhealthy:
		after = min(after, waitingRecheck)
	case api.Failed:
		after = min(after, time.Second<<min(u.failures, 12))
	}
	if u.failures++; reason != api.Failed {
		u.failures = 0
	}
	if u.reason = reason; u.statusMoved {
		after = min(after, u.healthDelay())
	}
	u.lookBy(now.Add(after), reason == "" && u.run.urgent)
	u.run, u.statusMoved = nil, false
	u.pacer.Tidy(now)
}

// interrupt cancels the run, if there is one, which wakes the unit as it ends.
func (u *unit) interrupt() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.run != nil {
		u.run.cancel()
	}
}

// adopt makes a plan's changes the pending ones, and returns those that are drift:
// the ones that an earlier plan for the same goal did not need, or had written.
func (u *unit) adopt(g goal, p *plan.Plan) map[plan.Ref]bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	drifted, pending := map[plan.Ref]bool{}, map[plan.Ref]bool{}
	for _, change := range p.Changes {
		pending[change.Object] = true
		if u.planned == g && !u.pending[change.Object] {
			drifted[change.Object] = true
		}
	}
	u.planned, u.pending = g, pending
	return drifted
}

// isStopped reports whether a change that the plan had stopped has yet to be made.
func (u *unit) isStopped(p *plan.Plan) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.ContainsFunc(p.Changes, func(c plan.Change) bool { return c.Stopped && u.pending[c.Object] })
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
