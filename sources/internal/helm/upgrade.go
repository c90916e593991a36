package helm

import (
	"context"
	"regexp"
	"slices"

	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
)

// HookAnnotation lists the events at which Helm creates an object.
const HookAnnotation = "helm.sh/hook"

var upgradeFields = regexp.MustCompile(`\bIs(Upgrade|Install)\b`)

// installOrUpgrade executes a chart's templates.
//
// On an upgrade, many charts look up the passwords that they generated, and fail or leave them empty if there are none.
// lookup finds nothing here. So such a chart is rendered as an install, and its generated values are kept like any others.
func (r *Renderer) installOrUpgrade(ctx context.Context, reader *manifest.Reader, c *Chart, release Release) (*output, error) {
	readsUpgrade := c.mentions(upgradeFields)
	r.ReadsUpgrade = r.ReadsUpgrade || readsUpgrade
	asInstall := release
	asInstall.Upgrade = false
	install, installErr := r.execute(ctx, reader, c, asInstall)
	if !release.Upgrade || !readsUpgrade || ctx.Err() != nil {
		return install, installErr
	}
	upgrade, err := r.execute(ctx, reader, c, release)
	switch {
	case installErr != nil, ctx.Err() != nil:
		return upgrade, err
	case err != nil && upgrade.lookups > 0, upgrade.lookups > install.lookups:
		reader.Warn(manifest.Origin{File: c.location}, "on an upgrade the chart needs lookup, which finds nothing, so .Release.IsUpgrade is left false")
		return install, nil
	}
	upgrade.install = install
	return upgrade, err
}

// lookUp stands for Helm's lookup with no cluster.
func (o *output) lookUp(_, _, _, _ string) map[string]any {
	o.lookups++
	return map[string]any{}
}

// installOnlyHooks returns the hooks that an install renders and an upgrade does not. Helm leaves those
// in the cluster, so they stay in the source, marked to run on an install alone.
func installOnlyHooks(install, upgrade []manifest.Object) []manifest.Object {
	var hooks []manifest.Object
	for _, object := range install {
		event := installEvents.FindString(object.Annotation(HookAnnotation))
		if event != "" && !slices.ContainsFunc(upgrade, func(other manifest.Object) bool { return other.ID() == object.ID() }) {
			object.Annotate(HookAnnotation, event)
			hooks = append(hooks, object)
		}
	}
	return hooks
}

var installEvents = regexp.MustCompile(`(pre|post)-install`)
