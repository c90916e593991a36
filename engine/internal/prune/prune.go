// Package prune decides what becomes of an object that has left the source, and does it.
// A deletion needs proof: an inventory entry, the same UID, and the unit's labels.
package prune

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitopsctl/gitopsctl/engine/internal/fields"
	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// Pruner removes the objects of one unit.
type Pruner struct {
	Client *cluster.Client
	Unit   plan.Unit
	// Teardown says that the source has no objects at all.
	Teardown bool
}

// Decide returns Delete, or Release with the reason.
func (p Pruner) Decide(object *unstructured.Unstructured, entry inventory.Entry) (action plan.Action, why string) {
	switch owner := marks.Owner(object); {
	case entry.UID != "" && entry.UID != object.GetUID() && !entry.Restored:
		return plan.Release, "someone else has created it anew"
	case owner.Name == "":
		return plan.Release, "it does not carry this unit's labels"
	case owner != p.Unit:
		return plan.Release, "unit " + owner.String() + " owns it now"
	case entry.UID == "" && neverApplied(object):
		return plan.Release, "someone else has created it"
	case entry.Shared || marks.Shared(object):
		return plan.Release, "gitopsctl did not create it, and only managed some of its fields"
	}
	return p.ByMarks(object)
}

// neverApplied reports whether gitopsctl has never applied an object, for an entry that was recorded ahead of its
// write. The labels are no proof, because operators copy them.
func neverApplied(object *unstructured.Unstructured) bool {
	record, err := fields.Of(object)
	return err != nil || !record.Empty() && !record.Applied()
}

// ByMarks is the part of Decide that needs only the object's own labels and annotations.
func (p Pruner) ByMarks(object *unstructured.Unstructured) (action plan.Action, why string) {
	keys, err := marks.Read(object)
	switch {
	case keys.Keep || keys.Skip || keys.KeepOnTeardown && p.Teardown:
		return plan.Release, "it is marked to be kept"
	case err != nil:
		return plan.Release, fmt.Sprintf("it may be marked to be kept (%v)", err)
	default:
		return plan.Delete, ""
	}
}

// Remove reads an object again, and then deletes or releases it. A planned deletion becomes a release if the
// object no longer allows it. done is false while a finalizer holds the object.
func (p Pruner) Remove(ctx context.Context, ref plan.Ref, entry inventory.Entry, planned plan.Action) (did plan.Action, done bool, err error) {
	state := live.One(ctx, p.Client, live.Want{Ref: ref})
	if state.Err != nil || state.Object == nil {
		return planned, state.Err == nil, state.Err
	}
	object := state.Object.Content()
	writer := p.Client.Writer(state.Resource, ref.Namespace, ref.Name)
	if action, _ := p.Decide(object, entry); action == plan.Release || planned == plan.Release {
		err = p.release(ctx, writer, object)
		return plan.Release, err == nil, err
	}
	if object.GetDeletionTimestamp() != nil {
		return plan.Delete, false, nil
	}
	done, err = writer.Delete(ctx, object.GetUID())
	if apierrors.IsNotFound(err) {
		return plan.Delete, true, nil
	}
	return plan.Delete, done, err
}

// release takes the unit's labels off, and leaves every other field as it is.
func (p Pruner) release(ctx context.Context, writer cluster.Writer, object *unstructured.Unstructured) error {
	if marks.Owner(object) != p.Unit {
		return nil
	}
	labels := map[string]any{}
	for _, key := range marks.OwnerLabels {
		labels[key] = nil
	}
	metadata := map[string]any{"resourceVersion": object.GetResourceVersion(), "labels": labels}
	if marks.Shared(object) {
		// Our managedFields entry goes too. Otherwise the next unit to adopt the object would conclude that
		// gitopsctl created it.
		record, err := fields.Of(object)
		if err != nil {
			return err
		}
		metadata["managedFields"] = []struct{}{{}} // how the API spells "none"
		if others := record.WithoutOurs(); len(others) > 0 {
			metadata["managedFields"] = others
		}
	}
	_, err := writer.Patch(ctx, types.MergePatchType, map[string]any{"metadata": metadata})
	return err
}
