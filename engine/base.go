package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/sources"
)

// renderBase readies a plan of a pull request. A base that does not render is
// no error, or the pull request that repairs it could never pass.
func (d *draft) renderBase(ctx context.Context) error {
	if d.request.Base == nil {
		return nil
	}
	revision, err := d.request.Base.Render(ctx, d.target)
	if errors.Is(err, sources.ErrUnavailable) {
		return fmt.Errorf("the base: %w", err)
	}
	if err == nil {
		d.baseID = revision.ID
		d.base, err = desired.Prepare(revision, d.request.Namespace, d.scope)
		err = listed(err)
	}
	if err != nil {
		d.base = nil
		d.notes = append(d.notes, fmt.Sprintf("The base does not render, so this plan is of the whole source: %v", err))
	}
	return ctx.Err()
}

// untouched reports whether an object is the same in the base, encrypted content and all.
func (d *draft) untouched(o *desired.Object) bool {
	return d.base != nil && d.base.Get(o.Ref) != nil && bytes.Equal(d.base.Get(o.Ref).Digest, o.Digest)
}

// describeAgainstBase shows what the pull request changes, and not the drift or
// the earlier commits that a sync would also bring.
func (d *draft) describeAgainstBase(m *member) {
	p, o, was := m.preview, m.preview.Object, d.base.Get(m.Ref)
	switch {
	case was != nil:
		action, unknown := plan.Update, slices.Concat(was.UnknownPaths, o.UnknownPaths)
		if p.Action == plan.Replace {
			action = plan.Replace
		}
		if was.Ciphertext == o.Ciphertext {
			unknown = nil
		}
		m.describe(action, was.Manifest, o.Manifest, unknown, p.Notes)
	case p.Action == "":
		m.describe(plan.Create, nil, o.Manifest, nil, []string{"the cluster has it already"})
		m.change.Old = p.Before()
	case p.Action == plan.Create:
		m.describe(p.Action, nil, p.After, p.UnknownPaths, p.Notes)
	default:
		m.describe(p.Action, p.Before(), p.After, p.UnknownPaths, append(p.Notes, "new to the source, and compared with the cluster's"))
	}
}

func (d *draft) addRemovalFromBase(ref plan.Ref, state live.State) {
	manifest := d.base.Get(ref).Manifest
	action, why := d.pruner.ByMarks(manifest)
	if entry, tracked := d.inventory.Get(ref); tracked && state.Object != nil {
		action, why = d.pruner.Decide(state.Object.Content(), entry)
	}
	if !d.request.NoPrune {
		d.addRemoval(ref, state, manifest, action, why)
	}
}
