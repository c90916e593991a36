package reconciler

import (
	"crypto/sha256"
	"encoding/json"
	"time"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/gate"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/status"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/sources"
)

// baseline is what a unit was last found to match. A commit that renders to the
// same content, as most do in a shared repository, needs no look at the cluster.
type baseline struct {
	goal     goal
	policies *gate.Policies
	content  [sha256.Size]byte
	expires  time.Time
}

func digestOf(revision *sources.Revision) (digest [sha256.Size]byte, ok bool) {
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	for _, object := range revision.Objects {
		if encoder.Encode(object) != nil {
			return digest, false
		}
	}
	return [sha256.Size]byte(hash.Sum(nil)), len(revision.Unidentified) == 0
}

func (u *unit) dropBaseline() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.baseline, u.stirred = nil, false
}

// keepBaseline follows a sync that found the unit synced.
func (run *run) keepBaseline() {
	revision, target := run.source.last()
	if revision == nil {
		return
	}
	run.r.target.Store(&target)
	content, ok := digestOf(revision)
	u := run.unit
	u.mu.Lock()
	defer u.mu.Unlock()
	if ok && !u.stirred {
		u.baseline = &baseline{goal: run.goal, policies: run.policies, content: content, expires: time.Now().Add(syncedRecheck)}
	}
}

// changesNothing reports whether all that is new is a commit that renders to the baseline.
func (run *run) changesNothing() bool {
	run.unit.mu.Lock()
	base, sameGoal := run.unit.baseline, run.unit.planned == run.goal
	run.unit.mu.Unlock()
	if base == nil || sameGoal || run.urgent || time.Now().After(base.expires) ||
		base.policies != run.policies || base.goal.Generation != run.goal.Generation || base.goal.references != run.goal.references {
		return false
	}
	target := *run.r.target.Load()
	target.Namespace = run.sync.ObjectNamespace()
	revision, err := run.source.Render(run.ctx, target)
	if err != nil {
		return false
	}
	content, ok := digestOf(revision)
	return ok && content == base.content
}

// carryOver reports the unit synced at the new commit. It first goes to the back of
// the queue, behind the units that the commit may have changed.
func (run *run) carryOver() api.Reason {
	run.ticket.leave()
	run.started.Store(false)
	if run.ticket.take(run.ctx) != nil {
		return ""
	}
	run.started.Store(true)
	run.unit.adopt(run.goal, &plan.Plan{})
	run.accept()
	run.record(status.Synced(run.goal.Version), 0)
	return api.Synced
}
