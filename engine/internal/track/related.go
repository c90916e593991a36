package track

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/related"
)

const (
	// probeTimeout is what the API server allows in its own check.
	probeTimeout = 5 * time.Second
	// probeLife is how long the answer of an aggregated API is believed.
	probeLife = time.Second
	// refusalLife is how long to wait before asking again for what was forbidden.
	refusalLife = 30 * time.Second
)

// relatedCache is a related.Source that never blocks: the first question about
// a collection starts a watch of it, and gets related.ErrPending.
type relatedCache struct {
	tasks  *tasks
	client *cluster.Client
	// answered receives when something that was pending no longer is.
	answered chan struct{}

	mu      sync.Mutex
	mirrors *scopes[*related.Kind, *mirror]
	probes  map[schema.GroupVersion]*probe
	asked   time.Time
}

// mirror is a copy of one collection, by namespace and name.
type mirror struct {
	kind  *related.Kind
	items map[string]map[string]metav1.Object
	err   error
}

type probe struct {
	err      error
	answered time.Time
	running  bool
}

func newRelatedCache(tasks *tasks, client *cluster.Client) *relatedCache {
	s := &relatedCache{tasks: tasks, client: client, answered: make(chan struct{}, 1), probes: map[schema.GroupVersion]*probe{}}
	s.mirrors = newScopes(func(kind *related.Kind, namespace string) *mirror {
		m := &mirror{kind: kind, err: related.ErrPending}
		s.asked = time.Now()
		tasks.start(func(ctx context.Context) { s.maintain(ctx, m, namespace) })
		return m
	})
	return s
}

// lastAsked is when the newest watch was started.
func (s *relatedCache) lastAsked() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.asked
}

func (s *relatedCache) Items(kind *related.Kind, namespace string) ([]metav1.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.mirrors.get(kind, namespace)
	return slices.Collect(maps.Values(m.items[namespace])), m.err
}

func (s *relatedCache) HasStatus(kind schema.GroupVersionKind) (bool, error) {
	resource, err := s.client.Resource(s.tasks.ctx, kind)
	return resource.HasStatus, err
}

func (*relatedCache) Partial() bool { return false }

// Probe repeats a failure until a newer answer comes, but never an old success.
func (s *relatedCache) Probe(api schema.GroupVersion) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.probes[api]
	if p == nil {
		p = &probe{}
		s.probes[api] = p
	}
	if p.running || time.Since(p.answered) < probeLife {
		return p.err
	}
	if p.running = true; p.err == nil {
		p.err = related.ErrPending
	}
	s.tasks.start(func(ctx context.Context) {
		err := s.client.Probe(ctx, api, probeTimeout)
		s.settle(ctx, func() { *p = probe{err: err, answered: time.Now()} })
	})
	return p.err
}

// settle records an answer, unless the request only failed because the Tracker was closed.
func (s *relatedCache) settle(ctx context.Context, record func()) {
	if ctx.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		record()
		signal(s.answered)
	}
}

func (s *relatedCache) maintain(ctx context.Context, m *mirror, namespace string) {
	var position cluster.Revision
	for attempts := (backoff{}); attempts.next(ctx); {
		resource, err := resolve(ctx, s.client, m.kind.WithVersion(""))
		q := cluster.Query{Resource: resource, Namespace: namespace, Fields: m.kind.Fields}
		if err == nil && position == 0 {
			position, err = s.fill(ctx, m, q)
		}
		if tooWide(q, err) {
			s.settle(ctx, func() { s.mirrors.narrow(m.kind) })
			return
		}
		if err != nil {
			s.settle(ctx, func() { m.items, m.err = nil, err })
			if apierrors.IsForbidden(err) {
				sleep(ctx, refusalLife)
			}
			continue
		}
		err = feed(ctx, s.client, q, position, func() {}, func(event cluster.Event) error {
			position = max(position, event.Revision)
			return s.apply(m, event)
		})
		if err != nil {
			position = 0
		}
	}
}

func (s *relatedCache) fill(ctx context.Context, m *mirror, q cluster.Query) (cluster.Revision, error) {
	position, err := s.client.LatestRevision(ctx, q)
	if err != nil {
		return 0, err
	}
	fresh := mirror{kind: m.kind, items: map[string]map[string]metav1.Object{}}
	err = s.client.Select(ctx, q, func(object []byte) error {
		item, err := m.kind.Decode(object)
		if err == nil {
			fresh.put(item)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	s.settle(ctx, func() { m.items, m.err = fresh.items, nil })
	return position, nil
}

func (s *relatedCache) apply(m *mirror, event cluster.Event) error {
	if event.Name == "" {
		return nil
	}
	item, err := m.kind.Decode(event.JSON())
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if event.Deleted {
		delete(m.items[event.Namespace], event.Name)
	} else if m.items != nil {
		m.put(item)
	}
	return nil
}

func (m *mirror) put(item metav1.Object) {
	if m.items[item.GetNamespace()] == nil {
		m.items[item.GetNamespace()] = map[string]metav1.Object{}
	}
	m.items[item.GetNamespace()][item.GetName()] = item
}
