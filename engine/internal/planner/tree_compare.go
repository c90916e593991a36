package planner

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine/internal/apply"
	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
	"github.com/gitopsctl/gitopsctl/engine/internal/order"
	"github.com/gitopsctl/gitopsctl/engine/internal/parallel"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/internal/redact"
)

// treeComparer is the comparison stage of a tree.
type treeComparer struct {
	*mergedUnits
	target   target
	request  Request
	scrubber *redact.Scrubber

	inventories map[*treeUnit]*inventory.Inventory
	states      map[plan.Ref]live.State
}

func (c *treeComparer) compare(ctx context.Context, source rendered) (comparison, error) {
	result := comparison{}
	var err error
	if result.remarks, err = c.loadInventories(ctx, source); err != nil {
		return result, err
	}
	left := c.leftTree()
	if err := c.request.checkOnly(c.desired, left); err != nil {
		result.remarks.note("In this cluster, " + err.Error() + ".")
	}
	none := inventory.New(plan.Unit{})
	c.states = c.target.read(ctx, wants(none, c.desired, left))
	learnSecrets(c.scrubber, c.states)
	result.applier = apply.New(apply.Config{Client: c.target.user, State: c.target.Reader(), Inventory: none, Desired: c.desired}, c.states)

	result.objects = make([]Object, len(c.desired.Objects))
	found := make([]remarks, len(c.desired.Objects))
	parallel.Each(c.desired.Objects, func(i int, o *desired.Object) {
		result.objects[i], found[i] = c.compareObject(ctx, result.applier, source, o)
	})
	removed := c.decideRemovals(left)
	for _, r := range append(found, removed.remarks, offlineNotes(c.target, source, result.objects)) {
		result.remarks.findings, result.remarks.notes = append(result.remarks.findings, r.findings...), append(result.remarks.notes, r.notes...)
	}
	result.objects = append(result.objects, removed.objects...)
	for _, o := range result.objects {
		if o.Change != nil {
			o.Change.Unit = c.owners[o.Ref].Ref
		}
		if o.Action != plan.Create {
			result.size++
		}
	}
	return result, ctx.Err()
}

// loadInventories reads those of gitopsctl's own units.
func (c *treeComparer) loadInventories(ctx context.Context, source rendered) (all remarks, _ error) {
	c.inventories = map[*treeUnit]*inventory.Inventory{}
	for _, u := range c.units {
		if u.Rules.Tool != "" {
			c.inventories[u] = inventory.New(plan.Unit{})
			continue
		}
		t := c.target
		t.unit = u.Rules.Inventory
		stored, err := readInventory(ctx, t)
		if err != nil {
			return all, err
		}
		inv, found := readyInventory(ctx, t, stored, rendered{desired: u.head, base: source.base})
		if t.unit.Name == "" && len(found.notes) > 0 {
			found.notes = []string{"No unit is named (--name), so deletions of the source's own objects are not shown."}
		}
		c.inventories[u], all = inv, all.plus(found)
	}
	return all, nil
}

func (c *treeComparer) compareObject(ctx context.Context, shared *apply.Applier, source rendered, o *desired.Object) (_ Object, r remarks) {
	u, state := c.owners[o.Ref], c.states[o.Ref]
	preview := &apply.Preview{Object: o, State: state, Excluded: true}
	var refusal error
	if c.request.selects(o.Ref) && !source.sameInBase(o) && !c.isLeftAlone(u, o, state) {
		applier := shared.ForUnit(u.Rules.Inventory, c.inventories[u], Request{Ignore: u.Rules.Ignore}.ignoredFields)
		preview, refusal = previewOrEstimate(ctx, applier, withTrackingKeys(o, state, u.Rules.TrackingKeys), state)
		preview.Object = o
	}
	object := Object{
		Item: order.Item{Ref: o.Ref, Object: o.Manifest, Keys: o.Keys},
		Role: Desired, Preview: preview, Live: state.Object, Change: describeDesired(preview, c.base),
	}
	if object.Change == nil {
		return object, r
	}
	r = u.hazards(object.Change, o, refusal, c.target.Client != nil && refusal == nil && preview.Verified())
	r.warn(o.Ref, slices.Concat(preview.Warnings, o.Keys.Unsupported)...)
	object.Action = object.Change.Action
	for n, note := range object.Change.Notes {
		object.Change.Notes[n] = c.scrubber.Text(note)
	}
	return object, r
}

// isLeftAlone reports whether an object's tool writes nothing, though the object may differ from the cluster's.
func (c *treeComparer) isLeftAlone(u *treeUnit, o *desired.Object, state live.State) bool {
	switch {
	case u.Rules.Tool == "":
		return false
	case c.implicit[o.Ref]:
		return state.Object != nil
	case o.Keys.CreateOnly:
		// Where the cluster is not known, an object of the base is taken to exist.
		return state.Object != nil || state.Err != nil && c.base != nil && c.base.Get(o.Ref) != nil
	}
	// A hook that has run is usually deleted, and runs again only along with another change.
	return o.Keys.Hook.Reruns && c.base == nil && state.Object == nil && len(u.Applied) > 0
}

// previewOrEstimate falls back to an estimate if the server refuses the dry run, and returns the refusal too.
func previewOrEstimate(ctx context.Context, applier *apply.Applier, o *desired.Object, state live.State) (*apply.Preview, error) {
	preview, refusal := applier.Preview(ctx, o, state)
	if refusal == nil {
		return preview, nil
	}
	// The outer errors name the object, which a finding does anyway.
	refusal = errors.Unwrap(errors.Unwrap(refusal))
	preview, err := applier.Offline().Preview(ctx, o, state)
	if err != nil {
		preview = &apply.Preview{Object: o, State: state, Action: plan.Update, After: o.Manifest}
	}
	return preview, refusal
}

// lacksPermission tells a user who may not make a dry run from an admission rule that refuses the object.
func lacksPermission(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot ") && strings.Contains(err.Error(), " in API group ")
}

// withTrackingKeys gives an object the labels and annotations that its tool has added to the live one, so that they do not show as changes.
func withTrackingKeys(o *desired.Object, state live.State, keys []string) *desired.Object {
	if state.Object == nil || len(keys) == 0 {
		return o
	}
	tracked := *o
	tracked.Manifest = o.Manifest.DeepCopy()
	for _, section := range []string{"labels", "annotations"} {
		copyKeys(tracked.Manifest, state.Object.Content(), section, keys)
	}
	return &tracked
}

func copyKeys(to, from *unstructured.Unstructured, section string, keys []string) {
	for _, key := range keys {
		if value := nested.Text(from.Object, "metadata", section, key); value != "" {
			marks.Set(to, section, key, value)
		}
	}
}
