package reconciler

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/gate"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/inputs"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/repos"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/status"
	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/sources"
)

// job is all that a run needs, read at one moment.
type job struct {
	sync   *api.GitSync
	goal   goal
	source *renderOnce
	// open gives the source at another commit. It is nil while removing.
	open      func(commit string) (sources.Source, error)
	policies  *gate.Policies
	approvals []api.Approval
	// requested is set when a webhook or a person asked for this look.
	requested bool
	// obstacle is set when the goal is the last good revision, since git is down or
	// a newer one has to wait for a dependency.
	obstacle *status.Obstacle
	nextPoll time.Time
}

func (j *job) removing() bool { return j.sync.DeletionTimestamp != nil }

// prepare returns a job; or a *status.Obstacle as its error; or neither, while
// it waits for the policies or git, each of which wakes the unit.
func (r *reconciler) prepare(ctx context.Context, u *unit, sync *api.GitSync) (*job, error) {
	if sync.Spec.Suspend {
		r.watcher.Watch(u.name, nil)
		return nil, &status.Obstacle{Reason: api.Suspended, Message: "nothing is applied or repaired until: gitopsctl resume " + u.name.String()}
	}
	j := &job{sync: sync, policies: r.Policies.Current(), nextPoll: time.Now().Add(sync.Spec.PollInterval())}
	if j.policies == nil {
		return nil, nil
	}
	j.goal.Generation = sync.Generation
	if j.removing() {
		j.source, j.goal.Commit = &renderOnce{source: nothing{}}, nothingRevision
	} else if err := r.openSource(ctx, u, j); err != nil || j.source == nil {
		return nil, err
	}
	var err error
	j.approvals, err = r.usableApprovals(ctx, u)
	return j, err
}

// openSource leaves the source nil while git has yet to answer.
func (r *reconciler) openSource(ctx context.Context, u *unit, j *job) error {
	spec := j.sync.Spec
	if r.Policies.ComeFrom(spec.Source.URL) {
		return invalid("this repository holds the controller's policies, so a commit could switch off its own gate; keep them in a repository of their own")
	}
	options, digest, err := inputs.Read(ctx, r.live, j.sync)
	if problem, ok := errors.AsType[inputs.Invalid](err); ok {
		return invalid(string(problem))
	} else if err != nil {
		return err
	}
	j.goal.references, options.AllowRemoteBases = digest, r.RemoteBases
	remote := repos.Remote{URL: spec.Source.URL, Credentials: options.Credentials}
	if spec.IsPackagedChart() {
		err = u.pinChart(j)
	} else {
		err = r.resolve(u, j, remote)
	}
	if err != nil || j.goal.Commit == "" {
		return err
	}
	if err := r.awaitDependencies(ctx, u, j); err != nil {
		return err
	}
	j.open = func(commit string) (sources.Source, error) {
		at := options
		if !spec.IsPackagedChart() {
			at.Commit = commit
		}
		return r.OpenSource(spec.Source.URL, at)
	}
	source, err := j.open(j.goal.Commit)
	if err != nil {
		return invalid(err.Error())
	}
	j.source = &renderOnce{source: source}
	return nil
}

// awaitDependencies holds back what is new. It does not stop the repair of what has already gone in.
func (r *reconciler) awaitDependencies(ctx context.Context, u *unit, j *job) error {
	if accepted := u.ledger.Accepted(); accepted.Revision == j.goal.Commit && accepted.Generation == j.goal.Generation {
		return nil
	}
	err := r.checkDependencies(ctx, j.sync, j.goal.Commit)
	obstacle, _ := errors.AsType[*status.Obstacle](err)
	good := u.ledger.LastGood(j.goal.Generation)
	if obstacle == nil || obstacle.Reason != api.DependencyNotReady || good == "" {
		return err
	}
	obstacle.Message += stillEnforcing(good)
	j.goal.Commit, j.obstacle = good, obstacle
	return nil
}

func (u *unit) pinChart(j *job) error {
	if !api.IsChartVersion(j.sync.Spec.Source.Ref) {
		return invalid("spec.source.ref must be the chart's exact version, such as 1.2.3")
	}
	j.goal.Commit, j.requested, u.seen.requested = j.sync.Spec.Source.Ref, u.seen.requested, false
	return nil
}

// resolve finds the goal's commit, and leaves it empty while git has yet to answer.
func (r *reconciler) resolve(u *unit, j *job, remote repos.Remote) error {
	source := j.sync.Spec.Source
	head := r.Poller.Head(repos.Query{
		Subscriber: u.name.String(), Remote: remote, Ref: source.Ref,
		MaxAge: j.sync.Spec.PollInterval(), ListedAfter: u.seen.listAfter,
		Wake: func() { r.wake(u.name, time.Now()) },
	})
	if head.Pending || head.Stale && u.seen.edited {
		return nil
	}
	if !head.Stale {
		j.requested, u.seen.requested, u.seen.edited = u.seen.requested, false, false
	}
	j.goal.Commit, j.nextPoll = head.Commit, head.Expires
	if head.Err == nil {
		return nil
	}
	obstacle := &status.Obstacle{Reason: api.SourceUnavailable, Message: head.Err.Error()}
	accepted := u.ledger.Accepted()
	if accepted.URL != source.URL || accepted.Ref != source.Ref {
		return obstacle
	}
	obstacle.Message += stillEnforcing(accepted.Revision)
	j.goal.Commit, j.obstacle = accepted.Revision, obstacle
	return nil
}

func invalid(message string) error {
	return &status.Obstacle{Reason: api.InvalidSpec, Message: message}
}

func (j *job) request() engine.Request {
	spec := j.sync.Spec
	request := engine.Request{
		Source: j.source, Unit: j.sync.Unit(), Namespace: j.sync.ObjectNamespace(), User: j.sync.User(),
		NoPrune: spec.Prune != nil && !*spec.Prune && !j.removing(), Timeout: spec.Timeout.Duration,
	}
	for _, approval := range j.approvals {
		request.Approvals = append(request.Approvals, approval.Spec.Plan)
	}
	for _, rule := range spec.Ignore {
		object := plan.Ref{Group: rule.Group, Kind: rule.Kind, Namespace: rule.Namespace, Name: rule.Name}
		request.Ignore = append(request.Ignore, engine.IgnoreRule{Object: object, Paths: rule.Paths})
	}
	return request
}

// renderOnce lets a run's look and its sync share one render.
type renderOnce struct {
	source   sources.Source
	mu       sync.Mutex
	target   sources.Target
	revision *sources.Revision
}

func (o *renderOnce) Render(ctx context.Context, target sources.Target) (*sources.Revision, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var err error
	if o.revision == nil || !reflect.DeepEqual(o.target, target) {
		o.target = target
		o.revision, err = o.source.Render(ctx, target)
	}
	return o.revision, err
}

func (o *renderOnce) last() (*sources.Revision, sources.Target) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.revision, o.target
}
