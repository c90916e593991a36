package track

import (
	"context"
	"math"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

const (
	// earlyLimit bounds the events kept for objects that are not tracked.
	earlyLimit = 4096
	never      = cluster.Revision(math.MaxUint64)
)

// stream keeps the entries of one kind, in one namespace or in all, up to
// date. It watches where it can, and lists or gets where it cannot. The
// Tracker's lock guards its fields.
type stream struct {
	*Tracker
	kind      schema.GroupVersionKind
	namespace string

	// position is the revision up to which every entry is current; 0 calls for a list.
	position cluster.Revision
	// early holds each object's last event after the revision earlySince, because
	// the watch can be quicker than the reply to the write that it reports.
	early      map[plan.Ref]cluster.Event
	earlySince cluster.Revision
	// rewindTo is the oldest revision that a new entry needs the watch to go back to.
	rewindTo  cluster.Revision
	interrupt context.CancelFunc
	// err is why the entries cannot be read at present.
	err error
}

func (t *Tracker) openStream(kind schema.GroupVersionKind, namespace string) *stream {
	s := &stream{
		Tracker: t, kind: kind, namespace: namespace, early: map[plan.Ref]cluster.Event{},
		position: never, earlySince: never, rewindTo: never, interrupt: func() {},
	}
	t.tasks.start(s.run)
	return s
}

// catchUp gives a new entry whatever has happened since its revision.
func (s *stream) catchUp(e *entry) {
	if e.revision < s.earlySince {
		s.rewindTo = min(s.rewindTo, e.revision)
		s.interrupt()
	} else if event, ok := s.early[e.ref]; ok {
		_ = s.deliver(e, event) // Next has already parsed the event as a JSON object.
	}
}

func (s *stream) run(ctx context.Context) {
	for attempts := (backoff{}); attempts.next(ctx); {
		resource, err := resolve(ctx, s.client, s.kind)
		if err != nil {
			s.report(ctx, err)
			continue
		}
		q := cluster.Query{Resource: resource, Namespace: s.namespace}
		lost, err := s.watch(ctx, q)
		if err != nil && !tooWide(q, err) {
			err = s.refresh(ctx, q, lost)
		}
		if tooWide(q, err) {
			s.split()
			return
		}
		if apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) {
			err = s.getEach(ctx, resource)
		}
		s.report(ctx, err)
	}
}

// watch follows events until it ends or is interrupted. On failure it also
// returns the revision up to which the server has no history to give.
func (s *stream) watch(ctx context.Context, q cluster.Query) (lost cluster.Revision, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.mu.Lock()
	s.position, s.rewindTo, s.interrupt = min(s.position, s.rewindTo), never, cancel
	s.earlySince = min(s.earlySince, s.position)
	from := s.position
	s.mu.Unlock()

	err = feed(ctx, s.client, q, from, func() { s.report(ctx, nil) }, s.receive)
	switch {
	case ctx.Err() != nil:
		return 0, nil
	case cluster.IsExpired(err):
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.position, err
	case apierrors.ReasonForError(err) == metav1.StatusReasonUnknown:
		return 0, err // The server did not refuse: the connection broke, or there was nothing to ask for.
	}
	return never, err
}

func (s *stream) receive(event cluster.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.position = max(s.position, event.Revision)
	if event.Name == "" {
		return nil
	}
	ref := plan.Ref{Group: s.kind.Group, Kind: s.kind.Kind, Namespace: event.Namespace, Name: event.Name}
	if len(s.early) >= earlyLimit {
		clear(s.early)
		s.earlySince = s.position
	}
	if event.Revision > s.early[ref].Revision {
		s.early[ref] = event
	}
	if e := s.entries[ref]; s.serves(e) {
		return s.deliver(e, event)
	}
	return nil
}

func (s *stream) deliver(e *entry, event cluster.Event) error {
	object, err := event.Object()
	if err == nil {
		s.take(e, object, event.Deleted)
	}
	return err
}

func (s *stream) take(e *entry, object *cluster.Object, deleted bool) {
	s.observe(e, object, deleted)
	if !e.result.Status.OK() && e.stream != s {
		e.stream = s
		s.changes.Insert(e.ref)
	}
}

// serves includes the healthy entries that this stream happens to see, so that a relapse is noticed.
func (s *stream) serves(e *entry) bool {
	return e != nil && (e.stream == s ||
		e.stream == nil && e.kind == s.kind && (s.namespace == "" || s.namespace == e.ref.Namespace))
}

func (s *stream) members() map[plan.Ref]*entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	members := map[plan.Ref]*entry{}
	for ref, e := range s.entries {
		if s.serves(e) {
			members[ref] = e
		}
	}
	return members
}

// refresh lists what a watch could not report.
func (s *stream) refresh(ctx context.Context, q cluster.Query, lost cluster.Revision) error {
	// An entry that comes after this point is not read by the list, and so must rewind the watch.
	s.mu.Lock()
	clear(s.early)
	s.earlySince = never
	s.mu.Unlock()
	absent := s.members()
	position, err := s.client.LatestRevision(ctx, q)
	if err != nil {
		return err
	}
	err = s.client.Objects(ctx, q, func(object *cluster.Object) error {
		ref := plan.RefOf(object.Content())
		s.mu.Lock()
		defer s.mu.Unlock()
		if e := absent[ref]; e != nil && e == s.entries[ref] {
			s.take(e, object, false)
		}
		delete(absent, ref)
		return nil
	})
	if err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for ref, e := range absent {
		// A Job that its TTL removed is not lost while the history that holds its outcome can be replayed.
		if replay := max(e.revision, s.position); replay > lost && e.revision != 0 && !e.gone {
			position = min(position, replay)
		} else if e == s.entries[ref] {
			s.absent(e)
		}
	}
	s.position = position
	return nil
}

func (s *stream) absent(e *entry) {
	if !e.gone {
		s.markDeleted(e)
	}
}

// getEach serves a user who may get objects but not list them.
func (s *stream) getEach(ctx context.Context, resource cluster.Resource) error {
	for ref, e := range s.members() {
		if s.Result(ref).Status.OK() && !e.followsName {
			continue
		}
		object, err := s.client.Object(ctx, resource, ref.Namespace, ref.Name)
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		s.mu.Lock()
		switch {
		case e != s.entries[ref]:
		case err != nil:
			s.absent(e)
		default:
			s.take(e, object, false)
		}
		s.mu.Unlock()
	}
	return nil
}

// split hands the entries to a stream for each namespace.
func (s *stream) split() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams.narrow(s.kind)
	for _, e := range s.entries {
		if e.stream == s {
			s.attach(e)
		}
	}
}

func (s *stream) report(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// No object is left of a kind that is no longer served.
	if meta.IsNoMatchError(err) && s.kind.Version == "" {
		err = nil
		for _, e := range s.entries {
			if e.stream == s {
				s.absent(e)
			}
		}
	}
	if err != nil || s.err != nil {
		// Result reports the stream's error for its entries.
		for _, e := range s.entries {
			if e.stream == s {
				s.changes.Insert(e.ref)
			}
		}
	}
	if (err == nil) != (s.err == nil) {
		signal(s.changed)
	}
	s.err = err
}
