package track

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// Look reads objects by name and judges them once. Objects that match the label
// selector, if there is one, are listed a kind at a time; the rest cost a request each.
// It also returns the objects, with nil for each that it did not get.
func Look(ctx context.Context, client *cluster.Client, registry *health.Registry, now time.Time, refs []plan.Ref, labels string) ([]health.Result, []*cluster.Object) {
	byKind := map[schema.GroupKind][]plan.Ref{}
	for _, ref := range refs {
		byKind[ref.GroupKind()] = append(byKind[ref.GroupKind()], ref)
	}
	r := reading{client: client, labels: labels, found: map[plan.Ref]*cluster.Object{}, failed: map[plan.Ref]error{}}
	for kind, ofKind := range byKind {
		if err := r.kind(ctx, kind, ofKind); err != nil && !meta.IsNoMatchError(err) {
			for _, ref := range ofKind {
				r.failed[ref] = err
			}
		}
	}

	objects := make([]*cluster.Object, len(refs))
	for i, ref := range refs {
		objects[i] = r.found[ref]
	}
	results := Assess(ctx, client, registry, now, objects)
	for i, ref := range refs {
		if err := r.failed[ref]; err != nil && objects[i] == nil {
			results[i] = Unreadable(err)
		}
	}
	return results, objects
}

type reading struct {
	client *cluster.Client
	labels string
	found  map[plan.Ref]*cluster.Object
	failed map[plan.Ref]error
}

// kind gives up at the first failure that is not about one object, so that a hanging API is waited for once.
func (r reading) kind(ctx context.Context, kind schema.GroupKind, refs []plan.Ref) error {
	resource, err := r.client.Resource(ctx, kind.WithVersion(""))
	if err != nil {
		return err
	}
	if r.labels != "" && len(refs) > 1 {
		q := cluster.Query{Resource: resource, Namespace: commonNamespace(refs), Labels: r.labels}
		err := r.client.Objects(ctx, q, func(object *cluster.Object) error {
			r.found[plan.RefOf(object.Content())] = object
			return nil
		})
		if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsMethodNotSupported(err) {
			return err
		}
	}
	for _, ref := range refs {
		if r.found[ref] != nil {
			continue
		}
		r.found[ref], err = r.client.Object(ctx, resource, ref.Namespace, ref.Name)
		switch {
		case apierrors.IsForbidden(err):
			r.failed[ref] = err
		case err != nil && !apierrors.IsNotFound(err):
			return err
		}
	}
	return nil
}

func commonNamespace(refs []plan.Ref) string {
	for _, ref := range refs {
		if ref.Namespace != refs[0].Namespace {
			return ""
		}
	}
	return refs[0].Namespace
}
