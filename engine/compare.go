package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/internal/apply"
	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
	"github.com/gitopsctl/gitopsctl/engine/internal/order"
	"github.com/gitopsctl/gitopsctl/engine/internal/parallel"
	"github.com/gitopsctl/gitopsctl/engine/internal/prune"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// compare finds the changes: what differs from the source, and what has left it.
func (d *draft) compare(ctx context.Context) error {
	if err := d.loadInventory(ctx); err != nil {
		return err
	}
	d.applier = &apply.Applier{
		Client: d.user, State: d.state, Unit: d.request.Unit, Inventory: d.inventory, Desired: d.desired,
		Ignored: d.ignored, Retry: len(d.request.Only) > 0,
	}
	d.pruner = prune.Pruner{Client: d.user, Unit: d.request.Unit, Teardown: len(d.desired.Objects) == 0}

	departed := d.departed()
	if err := d.checkOnly(departed); err != nil {
		return err
	}
	var wants []live.Want
	for _, o := range d.desired.Objects {
		wants = append(wants, d.want(o.Ref, o.Manifest.GroupVersionKind().Version))
	}
	for _, ref := range departed {
		wants = append(wants, d.want(ref, ""))
	}
	states := d.read(ctx, wants)
	d.applier.NoteNewNamespaces(states)
	if err := d.previewAll(ctx, states); err != nil {
		return err
	}
	d.addRemovals(ctx, departed, states)
	d.noteUncaptured(states)
	return ctx.Err()
}

func (d *draft) loadInventory(ctx context.Context) error {
	unit := d.request.Unit
	d.inventory = inventory.New(unit)
	if unit.Name == "" {
		if d.base == nil {
			d.notes = append(d.notes, "No unit is named (--name), so deletions are not shown.")
		}
		return nil
	}
	loaded, err := inventory.Load(ctx, d.state, unit)
	switch {
	case errors.Is(err, cluster.ErrNotCaptured):
		if d.base == nil {
			d.notes = append(d.notes, fmt.Sprintf("The inventory of %s is not in the snapshot, so deletions are not shown.", unit))
		}
		return nil
	case err != nil:
		return err
	}
	d.inventory = loaded
	if damage := loaded.Damage(); damage != nil {
		d.warn(plan.Ref{}, fmt.Sprintf("the inventory was read from its spare copy; as for the main copy, %v. Any sync that is not denied restores that", damage))
	}
	if d.client != nil {
		var used []schema.GroupKind
		for _, o := range d.desired.Objects {
			if !slices.Contains(used, o.Ref.GroupKind()) {
				used = append(used, o.Ref.GroupKind())
			}
		}
		d.inventory.Revalidate(live.Admission(ctx, d.client, d.target.KubernetesVersion, used, d.now()))
	}
	return nil
}

func (d *draft) want(ref plan.Ref, version string) live.Want {
	_, tracked := d.inventory.Get(ref)
	return live.Want{Ref: ref, Version: version, Labelled: tracked}
}

func (d *draft) read(ctx context.Context, wants []live.Want) map[plan.Ref]live.State {
	if d.client == nil {
		return live.FromSnapshot(d.snapshot, wants)
	}
	return live.Read(ctx, d.user, marks.Selector(d.request.Unit), wants)
}

func (d *draft) previewAll(ctx context.Context, states map[plan.Ref]live.State) error {
	for _, o := range d.desired.Objects {
		d.add(&member{Item: order.Item{Ref: o.Ref, Object: o.Manifest, Keys: o.Keys}, live: states[o.Ref].Object})
		if _, tracked := d.inventory.Get(o.Ref); tracked && states[o.Ref].Object != nil {
			d.size++
		}
	}
	errs := make([]error, len(d.members))
	parallel.Each(d.members, func(i int, m *member) {
		o := d.desired.Objects[i]
		if !d.selected(o.Ref) || d.untouched(o) {
			m.preview = &apply.Preview{Object: o, State: states[o.Ref], Left: true}
			return
		}
		if m.preview, errs[i] = d.applier.Preview(ctx, o, states[o.Ref]); errs[i] != nil {
			return
		}
		p := m.preview
		switch {
		case d.base != nil && !p.Left:
			d.describeAgainstBase(m)
		case p.Action == plan.Create:
			m.describe(p.Action, nil, p.After, p.UnknownPaths, p.Notes)
		case p.Action != "":
			m.describe(p.Action, cmp.Or(p.Before(), p.After), p.After, p.UnknownPaths, p.Notes)
		}
	})
	if err := cmp.Or(ctx.Err(), listed(errs...)); err != nil {
		return err
	}
	for _, m := range d.members {
		for _, warning := range m.preview.Warnings {
			d.warn(m.Ref, d.scrubber().Text(warning))
		}
		if m.changes() {
			for i, note := range m.change.Notes {
				m.change.Notes[i] = d.scrubber().Text(note)
			}
		}
	}
	return nil
}

// noteUncaptured says which objects show as creates only because nothing is known of them.
func (d *draft) noteUncaptured(states map[plan.Ref]live.State) {
	var unknown []string
	for _, m := range d.members {
		if m.Action == plan.Create && errors.Is(states[m.Ref].Err, cluster.ErrNotCaptured) {
			unknown = append(unknown, m.Ref.Kind)
		}
	}
	if len(unknown) > 0 && d.base == nil {
		d.notes = append(d.notes, "Nothing is known of these kinds in the cluster, so their objects show as created: "+strings.Join(sortedSet(unknown), ", ")+".")
	}
	if d.client == nil {
		d.notes = append(d.notes, "No API server has validated these changes.")
	}
}

func (d *draft) ignored(ref plan.Ref) []string {
	matches := func(pattern, value string) bool { return pattern == "" || pattern == value }
	var pointers []string
	for _, rule := range d.request.Ignore {
		if o := rule.Object; matches(o.Group, ref.Group) && matches(strings.ToLower(o.Kind), strings.ToLower(ref.Kind)) && matches(o.Namespace, ref.Namespace) && matches(o.Name, ref.Name) {
			pointers = append(pointers, rule.Paths...)
		}
	}
	return pointers
}

// selected reports whether the request's Only lets an object take part.
func (d *draft) selected(ref plan.Ref) bool {
	return len(d.request.Only) == 0 || slices.ContainsFunc(d.request.Only, func(pattern string) bool { return names(pattern, ref) })
}

func names(pattern string, ref plan.Ref) bool {
	kind, name, _ := strings.Cut(pattern, "/")
	return (name == ref.Name || name == ref.Namespace+"/"+ref.Name) &&
		(strings.EqualFold(kind, ref.Kind) || strings.EqualFold(kind, ref.GroupKind().String()))
}

func (d *draft) checkOnly(departed []plan.Ref) error {
	for _, pattern := range d.request.Only {
		found := slices.ContainsFunc(departed, func(ref plan.Ref) bool { return names(pattern, ref) })
		for _, o := range d.desired.Objects {
			found = found || names(pattern, o.Ref)
		}
		if !found {
			return fmt.Errorf("%q names no object of this unit; write KIND/NAME or KIND/NAMESPACE/NAME, such as Deployment/web", pattern)
		}
	}
	return nil
}
