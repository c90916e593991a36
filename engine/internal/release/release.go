// Package release keeps what a unit's charts and hooks must remember from one sync to the next: whether the chart
// has been installed, the random values that it drew, and the key of the hooks' stamps.
package release

import (
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
)

// Record is what a sync stores for the next one. Fields that are zero leave the inventory as it is.
type Record struct {
	// Before is stored ahead of the first write, and After once the sync has succeeded in full.
	Before, After inventory.Chart
	Draws         inventory.Draws
	HookKey       string
}

// Begin gives the inventory all that must be stored before a write.
func (r Record) Begin(inv *inventory.Inventory) {
	if r.Before.Stage != "" {
		inv.SetChart(r.Before)
	}
	if r.HookKey != "" {
		inv.SetHookKey(r.HookKey)
	}
	if r.Draws != nil {
		inv.SetDraws(r.Draws)
	}
}

// Complete notes that every object is applied and healthy. It sets the draws too, because a sync with nothing to
// write has had no Begin, and the values that it found in the cluster must be known before someone deletes them.
func (r Record) Complete(inv *inventory.Inventory) {
	if r.After.Stage != "" {
		inv.SetChart(r.After)
	}
	if r.Draws != nil {
		inv.SetDraws(r.Draws)
	}
}

// WasUpgraded reports whether every sync from now on is an upgrade, whatever the chart renders.
func WasUpgraded(inv *inventory.Inventory) bool {
	return !inv.Empty() && inv.Chart().Stage == inventory.Upgraded
}

// Stages says where a sync takes a unit that is a chart. Unless WasUpgraded, set must be rendered as an install.
//
// As with Helm, a unit is installed once, and each later change is an upgrade. A sync that finds the content of the
// install, such as a repair of drift, is not an upgrade.
func Stages(inv *inventory.Inventory, set *desired.Set) (before, after inventory.Chart) {
	content := inv.Hash(slices.ContainsFunc(set.Objects, (*desired.Object).HasSecrets), set.Digest())
	switch stored := inv.Chart(); {
	case inv.Empty(), stored.Stage == inventory.Installing:
		return inventory.Chart{Stage: inventory.Installing}, inventory.Chart{Stage: inventory.Installed, Content: content}
	case stored.Stage == inventory.Installed && stored.Content == content, stored.Stage == "" && isApplied(inv, set):
		return stored, after
	}
	return inventory.Chart{Stage: inventory.Upgraded}, after
}

// isApplied reports whether the inventory has every object as it is in the set.
func isApplied(inv *inventory.Inventory, set *desired.Set) bool {
	return !slices.ContainsFunc(set.Objects, func(o *desired.Object) bool {
		entry, _ := inv.Get(o.Ref)
		return !o.Keys.Skip && !o.Keys.CreateOnly && entry.Desired != inv.Hash(o.HasSecrets(), o.Digest)
	})
}

// SelectHooks makes dormant the hooks that Helm would not run at a stage.
func SelectHooks(set *desired.Set, stage inventory.Stage) {
	// Before stages were recorded, hooks of both kinds ran.
	if stage == "" {
		return
	}
	for _, o := range set.Objects {
		o.Dormant = !o.Keys.NarrowHook(o.Manifest, stage == inventory.Upgraded)
	}
}
