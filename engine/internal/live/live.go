// Package live reads the cluster's copy of many objects in few requests.
package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/internal/parallel"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// Want names an object to read.
type Want struct {
	Ref plan.Ref
	// Version is "" for the preferred one.
	Version string
	// Labelled says that the object is expected to match the selector.
	Labelled bool
	// ProveAbsent, if set, is tried before the object is read by itself. If it returns false, nothing is known.
	ProveAbsent func(context.Context, cluster.Resource) bool
}

// State is what the cluster has under one name. With neither an Object nor an
// Err, the object is known not to exist.
type State struct {
	Resource cluster.Resource
	Object   *cluster.Object
	// Err says why it is not known whether the object exists; or, if
	// meta.IsNoMatchError accepts it, that its kind is not served.
	Err error
}

// Read returns a State for each Want. Labelled objects are found through
// selector, so a small unit pays nothing for the rest of a big cluster.
func Read(ctx context.Context, client *cluster.Client, selector string, wants []Want) map[plan.Ref]State {
	groups := map[schema.GroupVersionKind][]Want{}
	for _, want := range wants {
		kind := want.Ref.GroupKind().WithVersion(want.Version)
		groups[kind] = append(groups[kind], want)
	}
	kinds := slices.Collect(maps.Keys(groups))
	readings := make([]*reading, len(kinds))
	parallel.Each(kinds, func(i int, kind schema.GroupVersionKind) {
		readings[i] = list(ctx, client, kind, selector, groups[kind])
	})

	states := make(map[plan.Ref]State, len(wants))
	var rest []Want
	for i, r := range readings {
		for _, want := range groups[kinds[i]] {
			if object := r.found[want.Ref]; object != nil {
				states[want.Ref] = State{Resource: r.resource, Object: object}
			} else if r.complete || r.err != nil {
				states[want.Ref] = State{Resource: r.resource, Err: r.err}
			} else {
				// A user who may not list may not be able to get either, and should learn that before anything is created.
				if !r.crowded {
					want.ProveAbsent = nil
				}
				rest = append(rest, want)
			}
		}
	}
	fetched := make([]State, len(rest))
	// If one object turns out to exist, as in a takeover, the others are likely to.
	var anyExists atomic.Bool
	parallel.Each(rest, func(i int, want Want) {
		if want.ProveAbsent != nil && !anyExists.Load() {
			resource, err := find(ctx, client, want.Ref.GroupKind().WithVersion(want.Version))
			if err == nil && want.ProveAbsent(ctx, resource) {
				fetched[i] = State{Resource: resource}
				return
			}
		}
		if fetched[i] = One(ctx, client, want); fetched[i].Object != nil {
			anyExists.Store(true)
		}
	})
	for i, want := range rest {
		states[want.Ref] = fetched[i]
	}
	return states
}

// One reads a single object.
func One(ctx context.Context, client *cluster.Client, want Want) State {
	resource, err := find(ctx, client, want.Ref.GroupKind().WithVersion(want.Version))
	if err != nil {
		return State{Err: err}
	}
	object, err := client.Object(ctx, resource, want.Ref.Namespace, want.Ref.Name)
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return State{Resource: resource, Object: object, Err: explain(resource, err)}
}

// find looks up a kind. If the version is not served it takes another, since all versions show the same object.
func find(ctx context.Context, client *cluster.Client, kind schema.GroupVersionKind) (cluster.Resource, error) {
	resource, err := client.Resource(ctx, kind)
	if meta.IsNoMatchError(err) && kind.Version != "" {
		if other, otherErr := client.Resource(ctx, kind.GroupKind().WithVersion("")); otherErr == nil {
			return other, nil
		}
	}
	return resource, err
}

// explain marks the errors that come from a backend and not from the API server itself.
func explain(resource cluster.Resource, err error) error {
	if err != nil && !apierrors.IsForbidden(err) && (resource.Aggregated || strings.Contains(err.Error(), "conversion webhook")) {
		return fmt.Errorf("%w: %w", cluster.ErrUnavailable, err)
	}
	return err
}

// reading is what the LISTs of one kind found.
type reading struct {
	client   *cluster.Client
	resource cluster.Resource
	missing  map[plan.Ref]bool
	found    map[plan.Ref]*cluster.Object
	// complete says that what was not found does not exist.
	complete bool
	// crowded says that a list was given up or skipped, because it had too many other objects.
	crowded bool
	err     error
}

var errEnough = errors.New("listed enough")

// unrelatedPerObject is how many unrelated objects a list may return for each object that is wanted. Beyond that,
// a GET for each object is cheaper.
const unrelatedPerObject = 8

func list(ctx context.Context, client *cluster.Client, kind schema.GroupVersionKind, selector string, wants []Want) *reading {
	r := &reading{client: client, missing: map[plan.Ref]bool{}, found: map[plan.Ref]*cluster.Object{}}
	if r.resource, r.err = find(ctx, client, kind); r.err != nil {
		return r
	}
	for _, want := range wants {
		r.missing[want.Ref] = true
	}
	var err error
	if slices.ContainsFunc(wants, func(w Want) bool { return w.Labelled }) {
		err = r.scan(ctx, selector, 0)
	}
	if err == nil && len(r.missing) > 1 {
		err = r.scan(ctx, "", 32+unrelatedPerObject*len(r.missing))
		r.complete, r.crowded = err == nil, errors.Is(err, errEnough)
	}
	// A failed list is not an error, because the objects are then read with a GET each. A user who may not list
	// may still be allowed that.
	if !errors.Is(err, errEnough) && !apierrors.IsForbidden(err) && !apierrors.IsMethodNotSupported(err) && !apierrors.IsResourceExpired(err) {
		r.err = explain(r.resource, err)
	}
	return r
}

// scan lists the missing objects' namespaces, and gives up after budget objects, unless that is 0.
func (r *reading) scan(ctx context.Context, selector string, budget int) error {
	seen := 0
	return AcrossNamespaces(slices.Collect(maps.Keys(r.missing)), func(namespace string) error {
		// Skip a list that has recently used up such a budget. The server walks the whole namespace even
		// for one page, so a list for each new unit would cost it units × objects.
		if budget > 0 && seen+r.client.RecentListSize(r.resource, namespace) >= budget {
			return errEnough
		}
		seenBefore := seen
		query := cluster.Query{Resource: r.resource, Namespace: namespace, Labels: selector, PageSize: min(budget, 500)}
		return r.client.Objects(ctx, query, func(object *cluster.Object) error {
			if ref := plan.RefOf(object.Content()); r.missing[ref] {
				r.found[ref] = object
				delete(r.missing, ref)
			}
			if seen++; seen == budget {
				r.client.NoteListSize(r.resource, namespace, seen-seenBefore)
				return errEnough
			}
			return nil
		})
	})
}

// AcrossNamespaces calls list so that it covers the namespaces of refs. For several namespaces it first tries one
// call for the whole cluster. If that is forbidden, it makes a call for each namespace.
func AcrossNamespaces(refs []plan.Ref, list func(namespace string) error) error {
	namespaces := map[string]bool{}
	for _, ref := range refs {
		namespaces[ref.Namespace] = true
	}
	if len(namespaces) > 1 {
		if err := list(""); !apierrors.IsForbidden(err) {
			return err
		}
	}
	for namespace := range namespaces {
		if err := list(namespace); err != nil {
			return err
		}
	}
	return nil
}

// FromSnapshot is Read for a snapshot.
func FromSnapshot(snapshot *cluster.Snapshot, wants []Want) map[plan.Ref]State {
	objects := map[plan.Ref]*cluster.Object{}
	errs := map[schema.GroupKind]error{}
	states := make(map[plan.Ref]State, len(wants))
	for _, want := range wants {
		kind := want.Ref.GroupKind()
		if _, read := errs[kind]; !read {
			var all []*cluster.Object
			all, errs[kind] = snapshot.Objects(kind)
			for _, object := range all {
				objects[plan.RefOf(object.Content())] = object
			}
		}
		states[want.Ref] = State{Object: objects[want.Ref], Err: errs[kind]}
	}
	return states
}
