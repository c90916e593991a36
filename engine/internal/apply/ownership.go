package apply

import (
	"context"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/engine/internal/fields"
	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// ownership says how much of an existing object belongs to the unit.
type ownership struct {
	// shared: it was there before us, and is never deleted.
	shared bool
	// takeOver: the fields of other deployment tools become ours.
	takeOver bool
}

// recordedOwnership returns the ownership of an object that the inventory has, without parsing its managedFields.
func (a *Applier) recordedOwnership(p *Preview) (ownership, bool) {
	entry, _ := a.Inventory.Get(p.Object.Ref)
	owner := marks.Owner(p.Before())
	if entry.UID == "" || entry.UID != p.Before().GetUID() || owner != a.Unit && owner.Name != "" {
		return ownership{}, false
	}
	return ownership{shared: entry.Shared, takeOver: !entry.Shared && !p.Object.Keys.KeepOthersFields}, true
}

// decideOwnership works out who owns the object. It sets p.Excluded if the object has been handed over to another
// unit.
func (a *Applier) decideOwnership(ctx context.Context, p *Preview, record fields.Record) (ownership, error) {
	if s, ok := a.recordedOwnership(p); ok {
		return s, nil
	}
	o, before := p.Object, p.Before()
	owner, tool := marks.Owner(before), record.Tool()
	s := ownership{shared: marks.Shared(before) || !record.Applied()}
	switch {
	case a.Unit.Name == "" && owner.Name != "", owner == a.Unit && record.Applied():
	case owner == a.Unit && p.Entry.UID != "" && metav1.GetControllerOf(before) == nil:
		// It is a copy of our own object, as from a backup. An operator, which might copy the labels too, would control it.
		s.shared = p.Entry.Shared || marks.Shared(before)
	case owner.Name != "" && owner != a.Unit && a.tracks(ctx, owner, o.Ref):
		if err := a.handOver(p, owner); err != nil {
			return s, err
		}
	case tool != "" && !o.Keys.KeepOthersFields:
		// A Node is created by its kubelet, even if a deployment tool has labelled it.
		s.shared = o.Ref.GroupKind() == kinds.Node
		s.takeOver = !s.shared || tool != "kubectl"
		a.noteAdoption(p, "taken over from "+tool)
	case s.shared:
		a.noteAdoption(p, "already exists: only the fields in the source are managed, and it will never be deleted")
	}
	s.takeOver = s.takeOver || !s.shared && !o.Keys.KeepOthersFields
	return s, nil
}

func (a *Applier) noteAdoption(p *Preview, note string) {
	if a.addsLabels() {
		p.Notes = append(p.Notes, note)
	}
}

// addsLabels reports whether bodies get the unit's labels. An offline plan leaves
// adoption out, or every object of a dump would show as changed.
func (a *Applier) addsLabels() bool { return a.Unit.Name != "" && a.Client != nil }

func (a *Applier) handOver(p *Preview, owner plan.Unit) error {
	switch {
	case marks.TakenFrom(p.Object.Manifest, a.Unit, owner):
		p.Notes = append(p.Notes, "handed over from unit "+owner.String())
	case marks.TakenFrom(p.Before(), owner, a.Unit):
		p.Excluded = true
		p.Warnings = append(p.Warnings, fmt.Sprintf("it has been handed over to unit %s and is not applied; remove it from this source", owner))
	default:
		return fmt.Errorf("unit %s owns it. Remove it from one of the two sources; or, to hand it over without deleting it, "+
			"annotate it here with gitopsctl.io/adopt-from: %s", owner, owner)
	}
	return nil
}

// tracks reports whether another unit's inventory has the object, or might.
// Its labels are no proof, since operators copy labels to what they create.
func (a *Applier) tracks(ctx context.Context, unit plan.Unit, ref plan.Ref) bool {
	load, _ := a.inventories.LoadOrStore(unit, sync.OnceValues(func() (*inventory.Inventory, error) {
		return inventory.Load(ctx, a.State, unit)
	}))
	theirs, err := load.(func() (*inventory.Inventory, error))()
	if err != nil {
		return true
	}
	_, tracked := theirs.Get(ref)
	return tracked
}
