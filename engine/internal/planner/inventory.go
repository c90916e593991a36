package planner

import (
	"context"
	"errors"
	"fmt"

	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// readInventory returns nil if no unit is named, or if the snapshot lacks the unit's inventory.
func readInventory(ctx context.Context, t target) (inv *inventory.Inventory, err error) {
	if t.unit.Name != "" {
		inv, err = inventory.Load(ctx, t.Reader(), t.unit)
	}
	if errors.Is(err, cluster.ErrNotCaptured) {
		err = nil
	}
	return inv, err
}

// readyInventory prepares what readInventory returned for the comparison with a source. In place of nil it returns an empty one.
func readyInventory(ctx context.Context, t target, inv *inventory.Inventory, source rendered) (*inventory.Inventory, remarks) {
	var r remarks
	if inv == nil {
		switch {
		case source.base != nil:
			// A plan between two revisions finds its deletions in the base.
		case t.unit.Name == "":
			r.note("No unit is named (--name), so deletions are not shown.")
		default:
			r.note(fmt.Sprintf("The inventory of %s is not in the snapshot, so deletions are not shown.", t.unit))
		}
		return inventory.New(t.unit), r
	}
	if damage := inv.Damage(); damage != nil {
		r.warn(plan.Ref{}, fmt.Sprintf("the inventory was read from its spare copy; as for the main copy, %v. Any sync that is not denied restores that", damage))
	}
	if t.Client != nil {
		inv.Revalidate(live.Admission(ctx, t.Client, t.version, source.desired.Kinds(), t.Now()))
	}
	return inv, r
}
