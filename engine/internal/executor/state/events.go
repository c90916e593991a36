package state

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/engine/internal/apply"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

const (
	firstRetry   = 250 * time.Millisecond
	slowestRetry = 4 * time.Second
	// briefTries is how often a write to an API that is not answering is sent.
	briefTries = 2
	// missingDependencyGrace is how long after the sync's last progress an object that a write needs may still appear.
	missingDependencyGrace = 15 * time.Second
)

// Start sets the deadline for all waiting. It comes before the first call of Next.
func (m *Machine) Start(now, deadline time.Time) { m.lastProgress, m.deadline = now, deadline }

// SetVerdict takes the result of a check by the gate, which replaces that of the check before.
func (m *Machine) SetVerdict(verdict plan.Verdict, stopped map[int]plan.Level) {
	m.verdict = verdict
	var changed []int
	for node := range m.stoppedByHold.Union(m.stoppedByWait).Union(sets.KeySet(stopped)) {
		if m.objects[node].Stop != stopped[node] {
			m.objects[node].Stop = stopped[node]
			changed = append(changed, node)
		}
	}
	m.update(changed...)
}

// Completed says that a change has been written or, for a deletion, that the object is gone.
func (m *Machine) Completed(node int, now time.Time) {
	m.accept(node, now)
	m.objects[node].Phase, m.lastProgress = Done, now
	m.update(node)
}

// StillTerminating says that an object has been deleted, and has not been seen to go.
func (m *Machine) StillTerminating(node int, now time.Time) {
	m.accept(node, now)
	o := &m.objects[node]
	// The longer a finalizer has taken, the less often the object is read.
	o.Phase, o.dueAt = Terminating, now.Add(min(max(firstRetry, now.Sub(o.writtenAt)/4), slowestRetry))
	m.SetHealth(node, health.Result{Status: health.Progressing, Reason: "Terminating", Message: "is being deleted, and its finalizers have not let it go yet"}, now)
}

// accept notes the moment at which the cluster first accepted a change.
func (m *Machine) accept(node int, now time.Time) {
	if o := &m.objects[node]; o.Phase.Unwritten() {
		o.Err, o.writtenAt, m.lastProgress = nil, now, now
		if kinds.PodSpecPath(m.planned[node].Ref.GroupKind()) != nil {
			o.recentlyWritten, m.graceQueue = true, append(m.graceQueue, node)
		}
	}
}

// Unreadable says that a Terminating object could not be read. It is read again later.
func (m *Machine) Unreadable(node int, now time.Time) { m.objects[node].dueAt = now.Add(slowestRetry) }

// Refused says that a write returned an error. The change becomes Retrying or Failed.
func (m *Machine) Refused(node int, err error, now time.Time) {
	o := &m.objects[node]
	o.tries++
	o.Phase, o.Err = Failed, err
	if m.worthRetrying(apply.RetryOf(err), o.tries, now) {
		o.Phase, o.dueAt = Retrying, now.Add(min(firstRetry<<min(o.tries-1, 8), slowestRetry))
	}
	m.update(node)
}

func (m *Machine) worthRetrying(retry apply.Retry, tries int, now time.Time) bool {
	inTime := now.Before(m.deadline)
	switch retry {
	case apply.Briefly:
		return tries < briefTries && inTime
	case apply.WhileProgressing:
		return tries == 1 || inTime && now.Sub(m.lastProgress) < missingDependencyGrace
	case apply.UntilTimeout:
		return inTime
	default:
		return false
	}
}

// Interrupt says that the sync ended while a write was on its way.
func (m *Machine) Interrupt(node int) {
	m.objects[node].Phase, m.objects[node].Err = Interrupted, nil
	m.update(node)
}

// GiveUpRetries fails the Retrying changes that the gate has not stopped, and returns them.
func (m *Machine) GiveUpRetries() []int {
	nodes := sets.List(m.retrying.Intersection(m.unstopped))
	for _, node := range nodes {
		m.objects[node].Phase = Failed
	}
	m.update(nodes...)
	return nodes
}

// SetHealth takes an object's own health.
func (m *Machine) SetHealth(node int, result health.Result, now time.Time) {
	o := &m.objects[node]
	if o.ownHealth = result; !o.PoolUpdating {
		m.showHealth(o, result, now)
	}
	m.update(node)
}

// SetPoolHealth takes the health of the unfinished pools, by the objects that set
// them rolling. Every other object goes back to its own health.
func (m *Machine) SetPoolHealth(results map[int]health.Result, now time.Time) {
	nodes := sets.List(m.poolUpdating.Union(sets.KeySet(results)))
	for _, node := range nodes {
		o := &m.objects[node]
		result, rolling := results[node]
		if o.PoolUpdating = rolling; !rolling {
			result = o.ownHealth
		}
		m.showHealth(o, result, now)
	}
	m.update(nodes...)
}

func (m *Machine) showHealth(o *object, result health.Result, now time.Time) {
	if result.Status.OK() && !o.Health.Status.OK() {
		m.lastProgress = now
	}
	o.Health = result
}

// NoteProgress says that the sync has moved on in a way that no object shows, as by following a pool.
func (m *Machine) NoteProgress(now time.Time) { m.lastProgress = now }
