package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
	"github.com/gitopsctl/gitopsctl/engine/internal/track"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/redact"
)

// HealthRequest says whose health to judge: a unit's objects, named objects, or
// both. An offline Engine takes the zero request, and judges all of its snapshot.
type HealthRequest struct {
	Unit plan.Unit
	// Names are KIND/NAME or KIND/NAMESPACE/NAME, with the kind spelt in any way that kubectl takes.
	Names []string
	// Namespace is for the names that have none; "default" if empty.
	Namespace string
	// Watch, if set, is told each object's health, and each change to it. Health
	// then returns once all are OK, one has failed for good, or the context ends.
	Watch func(plan.ObjectHealth)
}

// Health judges objects, in the order asked for. One that cannot be read is Unknown, not an error.
func (e *Engine) Health(ctx context.Context, request HealthRequest) ([]plan.ObjectHealth, error) {
	if e.client == nil {
		if request.Unit != (plan.Unit{}) || len(request.Names) > 0 || request.Watch != nil {
			return nil, errOffline
		}
		return e.savedHealth(ctx)
	}
	refs, err := e.findNamed(ctx, request)
	if err != nil {
		return nil, err
	}
	var (
		selector string
		finished map[plan.Ref]health.Result
	)
	if request.Unit != (plan.Unit{}) {
		var members []plan.Ref
		if members, finished, err = e.unitObjects(ctx, request.Unit); err != nil {
			return nil, err
		}
		refs, selector = append(members, refs...), marks.Selector(request.Unit)
	}

	results, objects := track.Look(ctx, e.client, e.health, e.now(), refs, selector)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var followed []int
	for i, ref := range refs {
		if outcome, ran := finished[ref]; ran && results[i].Status == health.Missing {
			results[i] = outcome
		} else {
			followed = append(followed, i)
		}
	}
	sheet := newHealthSheet(refs, results, objects)
	if request.Watch != nil {
		e.watchHealth(ctx, sheet, followed, request.Watch)
	}
	return sheet.lines(), nil
}

func (e *Engine) savedHealth(ctx context.Context) ([]plan.ObjectHealth, error) {
	objects, err := e.snapshot.All()
	if err != nil {
		return nil, err
	}
	refs := make([]plan.Ref, len(objects))
	for i, object := range objects {
		refs[i] = plan.RefOf(object.Content())
	}
	return newHealthSheet(refs, track.Assess(ctx, e.snapshot, e.health, e.stateTime(), objects), objects).lines(), nil
}

// watchHealth keeps the followed results up to date until there is nothing more to wait for.
func (e *Engine) watchHealth(ctx context.Context, sheet healthSheet, followed []int, tell func(plan.ObjectHealth)) {
	refs, results := sheet.refs, sheet.results
	decided := func() bool {
		return !slices.ContainsFunc(results, func(r health.Result) bool { return !r.Status.OK() }) ||
			slices.ContainsFunc(results, func(r health.Result) bool { return r.Final })
	}
	for _, object := range sheet.lines() {
		tell(object)
	}
	if decided() {
		return
	}
	tracker := track.New(ctx, e.client, e.health, e.now)
	defer tracker.Close()
	for _, i := range followed {
		tracker.Follow(refs[i], results[i])
	}
	for !decided() {
		select {
		case <-ctx.Done():
			return
		case <-tracker.Changed():
		}
		for _, i := range followed {
			was := sheet.line(i)
			results[i] = tracker.Result(refs[i])
			if is := sheet.line(i); is != was {
				tell(is)
			}
		}
	}
}

// scrubbedHealth takes a scrubber that knows more than the object, whose conditions and events can quote any Secret.
func scrubbedHealth(ref plan.Ref, result health.Result, scrubber *redact.Scrubber) plan.ObjectHealth {
	return plan.ObjectHealth{Object: ref, Status: string(result.Status), Reason: scrubber.Text(result.Reason), Message: scrubber.Text(result.Message)}
}

// healthSheet reports on objects without the secret values of any of them.
type healthSheet struct {
	refs     []plan.Ref
	results  []health.Result
	scrubber *redact.Scrubber
}

func newHealthSheet(refs []plan.Ref, results []health.Result, objects []*cluster.Object) healthSheet {
	scrubber := &redact.Scrubber{}
	for _, object := range objects {
		if object != nil {
			scrubber.AddObject(object.Content().Object)
		}
	}
	return healthSheet{refs: refs, results: results, scrubber: scrubber}
}

func (s healthSheet) line(i int) plan.ObjectHealth {
	return scrubbedHealth(s.refs[i], s.results[i], s.scrubber)
}

func (s healthSheet) lines() []plan.ObjectHealth {
	lines := make([]plan.ObjectHealth, len(s.refs))
	for i := range lines {
		lines[i] = s.line(i)
	}
	return lines
}

func (e *Engine) findNamed(ctx context.Context, request HealthRequest) ([]plan.Ref, error) {
	if len(request.Names) == 0 && request.Unit == (plan.Unit{}) {
		return nil, errors.New("name a unit or an object")
	}
	catalog, err := e.client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var refs []plan.Ref
	for _, name := range request.Names {
		parts := strings.Split(name, "/")
		if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
			return nil, fmt.Errorf("%q does not name an object: write KIND/NAME or KIND/NAMESPACE/NAME, such as deployment/web", name)
		}
		resource, err := findKind(catalog, parts[0])
		if err != nil {
			return nil, err
		}
		ref := plan.Ref{Group: resource.Kind.Group, Kind: resource.Kind.Kind, Name: parts[len(parts)-1]}
		if resource.Namespaced {
			ref.Namespace = cmp.Or(request.Namespace, "default")
			if len(parts) == 3 {
				ref.Namespace = parts[1]
			}
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

// findKind takes a kind, its plural or a short name, each with or without ".GROUP".
// Where several groups fit, the server's first wins, as with kubectl.
func findKind(catalog *cluster.Catalog, text string) (cluster.Resource, error) {
	name, group, qualified := strings.Cut(strings.ToLower(text), ".")
	for _, r := range catalog.Resources {
		named := name == strings.ToLower(r.Kind.Kind) || name == r.Plural || slices.Contains(r.ShortNames, name)
		if named && (!qualified || group == r.Kind.Group || group == r.Kind.Version+"."+r.Kind.Group) {
			return r, nil
		}
	}
	if len(catalog.Unavailable) > 0 {
		return cluster.Resource{}, fmt.Errorf("found no kind %q, but it may belong to an API that is not answering: %v", text, catalog.Unavailable)
	}
	return cluster.Resource{}, fmt.Errorf("the cluster serves no kind %q; 'kubectl api-resources' lists those it does", text)
}
