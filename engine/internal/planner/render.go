package planner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/release"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/redact"
	"github.com/gitopsctl/gitopsctl/sources"
)

// rendered is what the source holds.
type rendered struct {
	revision *sources.Revision
	desired  *desired.Set
	// base is set for a plan between two revisions, if the base renders.
	base   *desired.Set
	baseID string
	// release is what a sync of this render stores, apart from its draws.
	release release.Record
	remarks remarks
}

// render takes a nil inventory for a unit of which nothing is known.
func render(ctx context.Context, t target, request Request, inv *inventory.Inventory, scrubber *redact.Scrubber) (rendered, error) {
	renderFor := t.renderTarget(request.Namespace)
	if request.Base != nil {
		renderFor.Release.Upgrade = true
		return renderWithBase(ctx, t, request, renderFor, scrubber)
	}
	hookKey := t.id
	if inv != nil {
		hookKey = cmp.Or(inv.HookKey(), hookKey)
		renderFor.Release = sources.Release{Upgrade: release.WasUpgraded(inv), Draws: release.Recorded(inv)}
	}
	var r rendered
	renderAgain := func() (err error) {
		if r, err = renderHead(ctx, t, request, renderFor, scrubber); err == nil {
			r.desired.StampHooks(hookKey)
		}
		return err
	}
	if err := renderAgain(); err != nil {
		return r, err
	}
	var record release.Record
	if isChart := r.revision.Chart.Name != ""; isChart && inv != nil {
		record.Before, record.After = release.Stages(inv, r.desired)
		if record.Before.Stage == inventory.Upgraded && r.revision.ReadsUpgrade && !renderFor.Release.Upgrade {
			renderFor.Release.Upgrade = true
			if err := renderAgain(); err != nil {
				return r, err
			}
		}
	}
	if inv != nil && len(r.revision.Draws) > 0 {
		if kept, anyMoved := release.WithoutMoved(inv, r.revision.Draws, r.desired); anyMoved {
			renderFor.Release.Draws = kept
			if err := renderAgain(); err != nil {
				return r, err
			}
		}
	}
	release.SelectHooks(r.desired, record.Before.Stage)
	if r.desired.HasHooks() {
		record.HookKey = hookKey
	}
	r.release, r.remarks = record, sourceWarnings(r.revision, r.desired)
	return r, nil
}

func renderHead(ctx context.Context, t target, request Request, renderFor sources.Target, scrubber *redact.Scrubber) (rendered, error) {
	revision, err := request.Source.Render(ctx, renderFor)
	if err != nil {
		return rendered{}, err
	}
	learnSourceSecrets(scrubber, revision.Objects)
	set, errs := desired.Prepare(revision, request.Namespace, t.scope)
	for _, o := range set.Objects {
		scrubber.AddObject(o.Manifest.Object)
	}
	return rendered{revision: revision, desired: set}, ObjectErrors(errs)
}

func renderWithBase(ctx context.Context, t target, request Request, renderFor sources.Target, scrubber *redact.Scrubber) (rendered, error) {
	r, err := renderHead(ctx, t, request, renderFor, scrubber)
	if err != nil {
		return r, err
	}
	r.remarks = sourceWarnings(r.revision, r.desired)
	base, err := request.Base.Render(ctx, renderFor)
	if errors.Is(err, sources.ErrUnavailable) {
		return rendered{}, fmt.Errorf("the base: %w", err)
	}
	if err == nil {
		r.baseID = base.ID
		learnSourceSecrets(scrubber, base.Objects)
		var errs []error
		r.base, errs = desired.Prepare(base, request.Namespace, t.scope)
		err = ObjectErrors(errs)
	}
	// A base that does not render is no error, or the pull request that repairs it could never pass.
	if err != nil {
		r.base = nil
		r.remarks.note(fmt.Sprintf("The base does not render, so this plan is of the whole source: %v", scrubber.Error(err)))
	}
	return r, ctx.Err()
}

// learnSourceSecrets must come before the objects are checked, because the error for a bad one may quote its values.
func learnSourceSecrets(scrubber *redact.Scrubber, objects []sources.Object) {
	for _, object := range objects {
		scrubber.AddObject(object.Manifest.Object)
		scrubber.AddPaths(object.Manifest.Object, object.SecretPaths)
	}
}

// RenderTarget returns what charts are told of the cluster.
func RenderTarget(ctx context.Context, env Environment) (sources.Target, error) {
	t, err := discoverAPIs(ctx, env, "")
	return t.renderTarget(""), err
}

func (t target) renderTarget(namespace string) sources.Target {
	return sources.Target{Namespace: namespace, KubernetesVersion: t.version, APIVersions: t.apiVersions}
}

func sourceWarnings(revision *sources.Revision, set *desired.Set) remarks {
	var r remarks
	for _, warning := range revision.Warnings {
		r.findings = append(r.findings, sourceFinding(warning))
	}
	for _, o := range set.Objects {
		if !o.Dormant {
			r.warn(o.Ref, o.Keys.Unsupported...)
		}
	}
	return r
}

func sourceFinding(warning sources.Warning) plan.Finding {
	return plan.Finding{Policy: sourcePolicy, Level: plan.Warn, Message: warning.Message, Origin: warning.Origin.String()}
}

// sameInBase reports whether the base has the same object, including any encrypted content.
func (r rendered) sameInBase(o *desired.Object) bool {
	return r.base != nil && r.base.Get(o.Ref) != nil && bytes.Equal(r.base.Get(o.Ref).Digest, o.Digest)
}
