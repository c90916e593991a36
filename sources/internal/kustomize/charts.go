package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/sources/internal/helm"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
)

// stageCharts renders helmCharts into resources.
func (l *layer) stageCharts(ctx context.Context) {
	globals := cmp.Or(l.HelmGlobals, &types.HelmGlobals{})
	for _, entry := range l.HelmCharts {
		// A chart takes the namespace of the nearest kustomization that has one.
		for above := l; above != nil; above = above.parent {
			entry.Namespace = cmp.Or(entry.Namespace, above.Namespace)
		}
		if err := l.stageChart(ctx, globals.ChartHome, entry); err != nil {
			l.Reader.Fail(l.originOfValue(entry.Name, "helmCharts").Errorf("chart %s: %w", entry.Name, err))
		}
	}
	l.HelmCharts, l.HelmGlobals = nil, nil
}

func (l *layer) chartPlugin(ctx context.Context, config manifest.Object) error {
	var entry struct {
		types.HelmGlobals
		types.HelmChart
	}
	if err := convert(config.Content, &entry); err != nil {
		return err
	}
	return l.stageChart(ctx, entry.ChartHome, entry.HelmChart)
}

func (l *layer) stageChart(ctx context.Context, home string, entry types.HelmChart) error {
	if entry.NameTemplate != "" {
		return errors.New("nameTemplate is not supported; set releaseName")
	}
	chart, err := l.findChart(ctx, cmp.Or(home, types.HelmDefaultHome), entry)
	if err != nil {
		return err
	}
	values, err := l.chartValues(ctx, chart, entry)
	if err != nil {
		return err
	}
	objects := l.Charts.Render(ctx, l.Reader, chart, helm.Release{
		// This is the default release name of helm template.
		Name:              cmp.Or(entry.ReleaseName, "release-name"),
		Namespace:         entry.Namespace,
		Values:            values,
		SkipCRDs:          !entry.IncludeCRDs,
		KubernetesVersion: entry.KubeVersion,
		APIVersions:       entry.ApiVersions,
		ForKustomize:      true,
	})
	objects = slices.DeleteFunc(objects, func(object manifest.Object) bool {
		hook := object.Annotation(helm.HookAnnotation)
		return entry.SkipHooks && hook != "" || entry.SkipTests && (hook == "test" || hook == "test-success")
	})
	for _, object := range objects {
		// The mark keeps a kustomization's namespace off the object. One that the chart put in no namespace must still get it.
		if id := object.ID(); id.Namespace != "" || kinds.ClusterScoped(schema.GroupKind{Group: id.Group, Kind: id.Kind}) {
			object.Annotate(konfig.HelmGeneratedAnnotation, "true")
		}
	}
	l.Resources = append(l.Resources, l.stageObjects("chart "+entry.Name, objects))
	return nil
}

// findChart prefers a copy in the source, at the place where Kustomize would have put it.
func (l *layer) findChart(ctx context.Context, home string, entry types.HelmChart) (*helm.Chart, error) {
	if entry.Name == "" {
		return nil, errors.New("it has no name")
	}
	if entry.Repo != "" && entry.Version != "" {
		home = path.Join(home, entry.Name+"-"+entry.Version)
	}
	dir, err := l.dir.JoinBase(path.Join(home, entry.Name), helm.ChartFile)
	switch {
	case err == nil:
		return l.Charts.Load(ctx, dir)
	case entry.Repo != "":
		return l.Charts.Puller.Pull(ctx, entry.Repo, entry.Name, entry.Version)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("it has no repo, and there is no chart at %s", path.Join(home, entry.Name))
	}
	return nil, err
}

func (l *layer) chartValues(ctx context.Context, chart *helm.Chart, entry types.HelmChart) (map[string]any, error) {
	read := func(entry string) map[string]any {
		if file := l.load(ctx, entry); file != nil {
			return helm.ReadValues(l.Reader, file.name, file.data)
		}
		return nil
	}
	var base map[string]any
	if entry.ValuesFile != "" {
		base = read(entry.ValuesFile)
	}
	var values map[string]any
	switch entry.ValuesMerge {
	case "", "override":
		values = helm.MergeValues(base, entry.ValuesInline)
		dropNulls(values, entry.ValuesInline)
	case "merge":
		if entry.ValuesFile == "" {
			base = chart.Defaults()
		}
		values = helm.MergeValues(entry.ValuesInline, base)
	case "replace":
		if values = entry.ValuesInline; len(values) == 0 {
			values = base
		}
	default:
		return nil, errors.New("valuesMerge must be override, merge or replace")
	}
	for _, file := range entry.AdditionalValuesFiles {
		values = helm.MergeValues(values, read(file))
	}
	return values, nil
}

// dropNulls removes the keys that are null in inline. Kustomize's own merge
// consumes such a null, so Helm never sees it and uses the chart's default.
func dropNulls(values, inline map[string]any) {
	for key, value := range inline {
		if value == nil {
			delete(values, key)
		}
		dropNulls(nested.Map(values, key), nested.Map(inline, key))
	}
}
