package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-multierror"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/internal/apply"
	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/order"
	"github.com/gitopsctl/gitopsctl/engine/internal/pools"
	"github.com/gitopsctl/gitopsctl/engine/internal/prune"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/redact"
	"github.com/gitopsctl/gitopsctl/sources"
)

// draft is a plan with its working: the unmasked objects, the graph and the
// inventory. A Plan is a view of it, and a sync carries it out.
type draft struct {
	*Engine
	request Request
	// user acts as the unit. It is nil offline.
	user *cluster.Client

	clusterID string
	target    sources.Target
	scope     desired.Scope
	revision  *sources.Revision
	desired   *desired.Set
	// base is set for a plan between two revisions.
	base      *desired.Set
	baseID    string
	inventory *inventory.Inventory
	applier   *apply.Applier
	pruner    prune.Pruner

	// members are the desired objects in the source's order, then the removals,
	// then the outsiders that are waited for. Each one's index is its node in graph.
	members []*member
	byRef   map[plan.Ref]*member
	graph   *order.Graph

	// rollout is the MachineConfigPools that the unit has set rolling, in this run or before.
	rollout        *pools.Rollout
	rolloutChecked time.Time

	// What gates are given.
	objects  []plan.Manifest
	size     int
	facts    plan.Cluster
	forecast plan.Forecast

	// own are the engine's findings, which every check repeats.
	own   []plan.Finding
	notes []string
	ruling
	scrubber func() *redact.Scrubber
}

// draft does all that planning does but ask the gate for its verdict. It returns a draft even with an error, to scrub it by.
func (e *Engine) draft(ctx context.Context, request Request) (*draft, error) {
	if options := e.options; options.NewGate != nil {
		options.Gate = options.NewGate()
		e = e.WithOptions(options)
	}
	request.Namespace = cmp.Or(request.Namespace, metav1.NamespaceDefault)
	d := &draft{Engine: e, request: request, byRef: map[plan.Ref]*member{}}
	d.scrubber = sync.OnceValue(d.learnSecrets)
	for _, stage := range []func(context.Context) error{d.meetCluster, d.render, d.renderBase, d.compare, d.arrange} {
		if err := stage(ctx); err != nil {
			return d, err
		}
	}
	return d, nil
}

// meetCluster learns which cluster this is, and what it serves.
func (d *draft) meetCluster(ctx context.Context) error {
	d.target.Namespace = d.request.Namespace
	if d.client == nil {
		header := d.snapshot.Header
		d.clusterID, d.target.KubernetesVersion, d.scope = header.ClusterID, header.KubernetesVersion, d.snapshot.Namespaced
	} else if err := d.discover(ctx); err != nil {
		return err
	}
	switch system, err := cluster.Get[metav1.PartialObjectMetadata](ctx, d.state, kinds.Namespace, "", metav1.NamespaceSystem); {
	case err == nil:
		d.clusterID = string(system.UID)
	case d.client != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err):
		// Going on under another identity would run every hook again.
		return fmt.Errorf("reading Namespace %s, which identifies the cluster: %w", metav1.NamespaceSystem, err)
	}
	return nil
}

func (d *draft) discover(ctx context.Context) error {
	catalog, err := d.client.Rediscover(ctx)
	if err != nil {
		return err
	}
	if d.target.KubernetesVersion, err = d.client.Version(ctx); err != nil {
		return fmt.Errorf("reading the cluster's version: %w", err)
	}
	groups := map[string]bool{}
	for _, resource := range catalog.Resources {
		api := resource.Kind.GroupVersion().String()
		if !groups[api] {
			groups[api] = true
			d.target.APIVersions = append(d.target.APIVersions, api)
		}
		d.target.APIVersions = append(d.target.APIVersions, api+"/"+resource.Kind.Kind)
	}
	// A chart that leaves out what a dead API would serve would have it deleted.
	for _, api := range catalog.Unavailable {
		d.target.APIVersions = append(d.target.APIVersions, api.String())
	}
	d.scope = func(kind schema.GroupKind) (namespaced, known bool) {
		resource, err := catalog.Find(kind.WithVersion(""))
		return resource.Namespaced, err == nil
	}
	// The address serves a user who may not read kube-system.
	d.clusterID, d.user = d.client.Config().Host, d.client
	if d.request.User != "" {
		d.user, err = d.client.As(d.request.User)
	}
	return err
}

func (d *draft) render(ctx context.Context) (err error) {
	if d.revision, err = d.request.Source.Render(ctx, d.target); err != nil {
		return err
	}
	if d.desired, err = desired.Prepare(d.revision, d.request.Namespace, d.scope); err != nil {
		return listed(err)
	}
	if d.request.Base == nil {
		d.desired.StampHooks(d.clusterID)
	}
	for _, warning := range d.revision.Warnings {
		d.own = append(d.own, plan.Finding{Policy: sourcePolicy, Level: plan.Warn, Message: warning.Message, Origin: warning.Origin.String()})
	}
	d.objects = make([]plan.Manifest, len(d.desired.Objects))
	for i, o := range d.desired.Objects {
		d.objects[i] = redact.Object(o.Manifest.Object)
		d.warn(o.Ref, o.Keys.Unsupported...)
	}
	return nil
}

// The names under which the engine's own findings appear.
const (
	sourcePolicy = "source"
	enginePolicy = "engine"
)

func (d *draft) warn(ref plan.Ref, messages ...string) {
	for _, message := range messages {
		d.own = append(d.own, plan.Finding{Policy: enginePolicy, Level: plan.Warn, Object: ref, Message: message})
	}
}

// learnSecrets is put off until there is text to scrub.
func (d *draft) learnSecrets() *redact.Scrubber {
	scrubber := &redact.Scrubber{}
	if d.desired != nil {
		for _, o := range d.desired.Objects {
			scrubber.AddObject(o.Manifest.Object)
		}
	}
	for _, m := range d.members {
		if m.live != nil {
			scrubber.AddObject(m.live.Content().Object)
		}
	}
	return scrubber
}

func (d *draft) scrub(err error) error {
	if err == nil {
		return nil
	}
	return d.scrubber().Error(err)
}

// listed makes several errors print one to a line.
func listed(errs ...error) error {
	all := multierror.Append(nil, errs...)
	all.ErrorFormat = func(errs []error) string {
		if len(errs) == 1 {
			return errs[0].Error()
		}
		var text strings.Builder
		fmt.Fprintf(&text, "%d objects have errors:", len(errs))
		for _, err := range errs {
			text.WriteString("\n  " + err.Error())
		}
		return text.String()
	}
	return all.ErrorOrNil()
}
