package engine

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
	"github.com/gitopsctl/gitopsctl/engine/internal/order"
	"github.com/gitopsctl/gitopsctl/engine/internal/prune"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// departed lists the objects that the unit had, and the source no longer holds.
func (d *draft) departed() []plan.Ref {
	if unidentified := d.revision.Unidentified; len(unidentified) > 0 {
		d.notes = append(d.notes, fmt.Sprintf("Deletions are not shown, since the name of the object at %s is encrypted.", unidentified[0]))
		return nil
	}
	had := d.inventory.Refs()
	if d.base != nil {
		had = nil
		for _, o := range d.base.Objects {
			had = append(had, o.Ref)
		}
	}
	return slices.DeleteFunc(had, func(ref plan.Ref) bool { return d.desired.Get(ref) != nil })
}

func (d *draft) addRemovals(ctx context.Context, departed []plan.Ref, states map[plan.Ref]live.State) {
	// One object can have two names, when its kind is served in two groups.
	stillDesired := map[types.UID]bool{}
	for _, m := range d.members {
		if m.live != nil && m.live.Content().GetUID() != "" {
			stillDesired[m.live.Content().GetUID()] = true
		}
	}
	kept := 0
	for _, ref := range departed {
		switch state := states[ref]; {
		case d.base != nil:
			d.addRemovalFromBase(ref, state)
		case meta.IsNoMatchError(state.Err):
			// Its entry stays, in case the kind is served again.
		case state.Err != nil:
			d.warn(ref, "it has left the source, and stays tracked until it can be read: "+state.Err.Error())
		case state.Object == nil || stillDesired[state.Object.Content().GetUID()]:
			d.inventory.Forget(ref)
		case d.request.NoPrune || !d.selected(ref):
			d.size++
			kept++
		default:
			d.size++
			entry, _ := d.inventory.Get(ref)
			action, why := d.pruner.Decide(state.Object.Content(), entry)
			d.addRemoval(ref, state, state.Object.Content(), action, why)
		}
	}
	if kept > 0 && d.request.NoPrune {
		d.notes = append(d.notes, fmt.Sprintf("Pruning is off, so what has left the source is kept, and still tracked (objects: %d).", kept))
	}
	d.settleSize()
	for _, m := range d.where((*member).deletes) {
		if err := d.contents().Check(ctx, m.Object); err != nil {
			d.warn(m.Ref, "it will not be deleted, even if approved: "+err.Error())
		}
	}
}

func (d *draft) addRemoval(ref plan.Ref, state live.State, object *unstructured.Unstructured, action plan.Action, why string) {
	keys, _ := marks.Read(object) // a bad key has made it a release
	m := d.add(&member{Item: order.Item{Ref: ref, Object: object, Keys: keys}, live: state.Object})
	if action == plan.Release {
		m.describe(action, object, object, nil, []string{why})
		d.warn(ref, "it has left the source, and is let go without being deleted: "+why)
		return
	}
	m.describe(action, object, nil, nil, nil)
	if keys.ConfirmDelete {
		d.own = append(d.own, plan.Finding{Policy: enginePolicy, Level: plan.Hold, Object: ref, Message: "it is marked to be deleted only with an approval"})
	}
}

func (m *member) deletes() bool { return m.Action == plan.Delete }

// settleSize fixes the size against which gates measure deletions.
func (d *draft) settleSize() {
	deletions := len(d.where((*member).deletes))
	switch held := d.inventory.HeldAtSize(); {
	case d.base != nil:
		d.size = len(d.base.Objects)
	case held > 0 && deletions > 0:
		d.size = max(deletions, min(held, d.size))
	}
}

func (d *draft) contents() prune.Contents {
	return prune.Contents{Client: d.user, Desired: d.desired, Doomed: func(ref plan.Ref) bool {
		// The change has what was done, which is a release if the object was marked after the plan.
		m := d.byRef[ref]
		return m != nil && m.deletes() && m.change.Action == plan.Delete
	}}
}
