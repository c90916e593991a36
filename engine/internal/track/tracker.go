package track

import (
	"context"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/related"
)

const (
	// explainAfter is how long an object may be unhealthy before its pods and events
	// are read. Most are healthy sooner, and then cost nothing more.
	explainAfter = time.Second
	// causeWait is how long a final failure waits for its pods and events to be read.
	causeWait = 5 * time.Second
	// reviewEvery is how often unhealthy objects are judged against the clock and their related objects.
	reviewEvery = 500 * time.Millisecond
)

// Tracker follows the health of objects through a few shared watches. It
// watches nothing until an object is unhealthy. It is safe for concurrent use.
type Tracker struct {
	tasks        *tasks
	client       *cluster.Client
	registry     *health.Registry
	now          func() time.Time
	relatedCache *relatedCache
	changed      chan struct{}

	mu      sync.Mutex
	entries map[plan.Ref]*entry
	// awaited are the entries whose object exists and is not OK.
	awaited map[*entry]bool
	// changes are the objects whose Result may differ since the last call of TakeChanges.
	changes sets.Set[plan.Ref]
	streams *scopes[schema.GroupVersionKind, *stream]
	view    *related.View
}

// entry is the latest that is known of one object.
type entry struct {
	ref  plan.Ref
	kind schema.GroupVersionKind
	// followsName is set when whichever object has the name will do.
	followsName bool
	uid         types.UID
	generation  int64
	revision    cluster.Revision
	// object is kept only while the entry is awaited.
	object *cluster.Object
	gone   bool
	result health.Result
	// explainAt is when the entry will have been unhealthy for long enough to ask why.
	explainAt time.Time
	// readRelated is set if the result is not OK, and rests on related objects.
	readRelated bool
	// stream is nil until the entry needs one.
	stream *stream
}

// New starts a Tracker, which runs until ctx ends or it is closed.
func New(ctx context.Context, client *cluster.Client, registry *health.Registry, now func() time.Time) *Tracker {
	t := &Tracker{
		tasks: newTasks(ctx), client: client, registry: registry, now: now, changed: make(chan struct{}, 1),
		entries: map[plan.Ref]*entry{}, awaited: map[*entry]bool{}, changes: sets.New[plan.Ref](),
	}
	t.streams = newScopes(t.openStream)
	t.relatedCache = newRelatedCache(t.tasks, client)
	t.view = related.NewView(t.relatedCache)
	t.tasks.start(t.review)
	return t
}

// Track starts from a listed object or a write's reply, and never judges an
// older state than that. Deleting or replacing the object is a final failure,
// except that a finished Job keeps its outcome.
func (t *Tracker) Track(object *cluster.Object) {
	live := object.Content()
	e := &entry{ref: plan.RefOf(live), kind: live.GroupVersionKind(), uid: live.GetUID()}
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.entries[e.ref]
	if old != nil && old.uid == e.uid && old.revision != 0 && old.revision >= object.Revision() {
		return
	}
	t.add(e)
	t.update(e, object)
	if !e.result.Status.OK() {
		t.attach(e)
	}
}

// Follow watches whichever object has a name, healthy or not, and whether or
// not it exists yet. Its result is the given one until the cluster has been read.
func (t *Tracker) Follow(ref plan.Ref, known health.Result) {
	e := &entry{ref: ref, kind: ref.GroupKind().WithVersion(""), followsName: true, result: known}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.add(e)
	t.attach(e)
}

// Result is Unknown for an object that is not tracked.
func (t *Tracker) Result(ref plan.Ref) health.Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entries[ref]
	switch {
	case e == nil:
		return health.Result{Status: health.Unknown, Reason: "NotTracked", Message: "has not been read"}
	case e.stream != nil && e.stream.err != nil && !e.result.Status.OK() && !e.result.Final:
		return Unreadable(e.stream.err)
	}
	return e.result
}

// Changed receives after any Result has changed. One signal may stand for many changes.
func (t *Tracker) Changed() <-chan struct{} { return t.changed }

// TakeChanges returns the objects whose Result may have changed since the last call.
func (t *Tracker) TakeChanges() []plan.Ref {
	t.mu.Lock()
	defer t.mu.Unlock()
	changes := t.changes.UnsortedList()
	t.changes = sets.New[plan.Ref]()
	return changes
}

// Close ends the watches and waits for them. Results stay readable.
func (t *Tracker) Close() { t.tasks.stop() }

func (t *Tracker) add(e *entry) {
	delete(t.awaited, t.entries[e.ref])
	t.entries[e.ref] = e
}

func (t *Tracker) attach(e *entry) {
	e.stream = t.streams.get(e.kind, e.ref.Namespace)
	t.changes.Insert(e.ref) // the stream may have an error, which Result reports
	e.stream.catchUp(e)
}

// observe takes in a state of the object that has an entry's name. It ignores a state that is older than the
// entry's.
func (t *Tracker) observe(e *entry, object *cluster.Object, deleted bool) {
	live := object.Content()
	if revision := object.Revision(); revision != 0 && revision <= e.revision {
		return
	}
	switch {
	case e.followsName:
	case live.GetUID() != e.uid:
		t.markMissing(e, "Replaced", "was deleted, and something else has created another of its name")
		return
	case e.gone || live.GetGeneration() < e.generation:
		return
	}
	t.update(e, object)
	if deleted {
		t.markDeleted(e)
	}
}

func (t *Tracker) update(e *entry, object *cluster.Object) {
	if e.object == nil && !e.followsName {
		e.explainAt = time.Now().Add(explainAfter)
	}
	e.object, e.gone = object, false
	e.revision, e.generation = object.Revision(), object.Content().GetGeneration()
	t.judge(e)
	// The view may be older than the object. A workload whose pods have just turned ready must not wait for the next review.
	if e.readRelated {
		signal(t.relatedCache.answered)
	}
}

func (t *Tracker) judge(e *entry) {
	now := t.now()
	lookups := t.view.Lookups()
	result := t.registry.Assess(t.tasks.ctx, e.object, now, t.view)
	e.readRelated = !result.Status.OK() && t.view.Lookups() > lookups
	if t.tasks.ctx.Err() != nil && e.result.Status != "" {
		return // An assessor that was cut short has nothing to add.
	}
	if result.Status.OK() {
		t.publish(e, scrubbed(result, e.object))
		e.object = nil
		delete(t.awaited, e)
		return
	}
	t.awaited[e] = true
	if result.Final || !time.Now().Before(e.explainAt) {
		result = t.explain(e, result, now)
	}
	t.publish(e, scrubbed(result, e.object))
}

func (t *Tracker) explain(e *entry, symptom health.Result, now time.Time) health.Result {
	pending := t.view.Pending()
	result := t.registry.Explain(symptom, e.object, now, t.view)
	if t.view.Pending() == pending || time.Since(t.relatedCache.lastAsked()) > causeWait {
		return result
	}
	// The pods and events are still being read. Until they are, a cause that was found earlier is kept.
	if e.result.Status == symptom.Status && strings.HasPrefix(e.result.Message, symptom.Message) {
		return e.result
	}
	// The caller stops waiting at a final result, so the result is not final until its cause is known.
	result.Final = false
	return result
}

func (t *Tracker) markDeleted(e *entry) {
	t.markMissing(e, "Deleted", "was deleted while it was awaited")
}

func (t *Tracker) markMissing(e *entry, reason, message string) {
	result := health.Result{Status: health.Missing, Reason: reason, Message: message, Final: true}
	switch {
	case e.finishedJob():
		result = e.result
		result.Final = !result.Status.OK()
	case e.followsName:
		result = notFound
	}
	e.object, e.gone = nil, true
	delete(t.awaited, e)
	t.publish(e, result)
}

func (e *entry) finishedJob() bool {
	return e.ref.Group == "batch" && e.ref.Kind == "Job" && (e.result.Status == health.Healthy || e.result.Status == health.Degraded)
}

func (t *Tracker) publish(e *entry, result health.Result) {
	if result != e.result {
		e.result = result
		t.changes.Insert(e.ref)
		signal(t.changed)
	}
}

// review judges the awaited objects again, since their causes change without them.
func (t *Tracker) review(ctx context.Context) {
	ticker := time.NewTicker(reviewEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-t.relatedCache.answered:
		}
		t.mu.Lock()
		t.view = related.NewView(t.relatedCache)
		for e := range t.awaited {
			t.judge(e)
		}
		t.mu.Unlock()
	}
}
