package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/sources/internal/fetch"
	"github.com/gitopsctl/gitopsctl/sources/internal/helm"
	"github.com/gitopsctl/gitopsctl/sources/internal/kustomize"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
	"github.com/gitopsctl/gitopsctl/sources/internal/plain"
	"github.com/gitopsctl/gitopsctl/sources/internal/sops"
	"github.com/gitopsctl/gitopsctl/sources/internal/substitute"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

// pass is one reading of the source, from its files to finished objects.
type pass struct {
	*render
	*manifest.Reader
	builder kustomize.Builder
	objects []manifest.Object
	isChart bool
}

func (r *render) runPass(ctx context.Context, opener sops.Opener) *pass {
	opener.Keys = r.keys
	p := &pass{render: r, Reader: &manifest.Reader{Opener: opener}}
	p.builder = kustomize.Builder{Reader: p.Reader, Charts: r.charts, Remotes: r.remotes}
	p.objects = slices.DeleteFunc(p.read(ctx), manifest.Object.IsLocal)
	if chart := r.options.Helm; !p.isChart && p.Failures() == 0 && len(chart.ValuesFiles)+len(chart.Values)+len(chart.Set) > 0 {
		p.Fail(errors.New("chart values were given, but the source is not a chart; give the directory that holds Chart.yaml"))
	}
	p.substitute()
	for _, object := range p.objects {
		p.Fail(object.Check())
		p.Clean(object)
	}
	p.CheckDuplicates(p.objects)
	return p
}

func (p *pass) read(ctx context.Context) []manifest.Object {
	switch content := p.content.(type) {
	case fetch.Chart:
		return p.renderChart(ctx, content.Chart, content.File)
	case fetch.Files:
		objects := p.readFiles(ctx, content.Root)
		p.warnOfArgoOverrides(content.Root)
		return objects
	default:
		panic(fmt.Sprintf("no renderer for %T", content))
	}
}

// readFiles chooses the renderer by the files at start.
func (p *pass) readFiles(ctx context.Context, start tree.Path) []manifest.Object {
	switch {
	case start.Holds(kustomize.FileNames...):
		return p.builder.Build(ctx, start, p.options.TargetNamespace)
	case start.Holds(helm.ChartFile), !start.IsDir() && path.Ext(start.Base()) == ".tgz":
		return p.readLocalChart(ctx, start)
	case !start.IsDir() && slices.Contains(kustomize.FileNames, start.Base()):
		return p.builder.Build(ctx, start.Dir(), p.options.TargetNamespace)
	case !start.IsDir() && start.Base() == helm.ChartFile:
		return p.readLocalChart(ctx, start.Dir())
	}
	objects := p.readPlain(ctx, start)
	if p.options.TargetNamespace != "" {
		kustomize.Move(objects, p.options.TargetNamespace)
	}
	return objects
}

// warnOfArgoOverrides points out the files in which Argo CD, and its image updater, change an application's parameters.
func (p *pass) warnOfArgoOverrides(start tree.Path) {
	if !start.IsDir() {
		return
	}
	entries, err := start.Entries()
	p.Fail(err)
	for _, entry := range entries {
		if matches, _ := path.Match(".argocd-source*.yaml", entry.Name); matches {
			p.Warn(manifest.Origin{File: path.Join(start.String(), entry.Name)},
				"Argo CD's overrides are not applied; move them to the kustomization or the chart's values")
		}
	}
}

func (p *pass) readPlain(ctx context.Context, start tree.Path) []manifest.Object {
	if !start.IsDir() {
		data, err := start.Read()
		p.Fail(err)
		return p.Manifests(start.String(), data, decode.Kubectl)
	}
	return plain.Read(ctx, p.Reader, start, func(dir tree.Path) ([]manifest.Object, bool) {
		here := manifest.Origin{File: dir.String()}
		switch {
		case dir.Holds(kustomize.FileNames...) && kustomize.IsComponent(dir):
			p.Warn(here, "skipped: a Kustomize component applies only where a kustomization names it")
		case dir.Holds(kustomize.FileNames...):
			return p.builder.Build(ctx, dir, ""), true
		case dir.Holds(helm.ChartFile):
			p.Warn(here, "skipped: a chart is rendered only as the path itself, or from a kustomization's helmCharts")
		default:
			return nil, false
		}
		return nil, true
	})
}

func (p *pass) readLocalChart(ctx context.Context, location tree.Path) []manifest.Object {
	chart, err := p.charts.Load(ctx, location)
	if p.Fail(err) {
		return nil
	}
	if !location.IsDir() {
		return p.renderChart(ctx, chart, chart.File)
	}
	return p.renderChart(ctx, chart, func(name string) (string, []byte, error) {
		file, err := location.Join(name)
		if err != nil {
			return "", nil, err
		}
		data, err := file.Read()
		return file.String(), data, err
	})
}

// renderChart renders the chart that is the source itself.
func (p *pass) renderChart(ctx context.Context, chart *helm.Chart, open func(name string) (shownAs string, data []byte, err error)) []manifest.Object {
	p.isChart = true
	options, values := p.options.Helm, map[string]any{}
	for _, name := range options.ValuesFiles {
		shownAs, data, err := open(name)
		if err != nil {
			p.Fail(fmt.Errorf("the values file %s: %w", name, err))
		}
		values = helm.MergeValues(values, helm.ReadValues(p.Reader, shownAs, data))
	}
	for _, given := range options.Values {
		more := helm.ReadValues(p.Reader, cmp.Or(given.Name, "values"), given.Content)
		// Decrypted values are marked already. Marking them twice would flip their booleans back.
		if given.Secret && !sops.MayBeEncrypted(given.Content) {
			p.MarkSecret(more)
		}
		values = helm.MergeValues(values, more)
	}
	if p.Fail(helm.SetValues(values, options.Set)); p.Failures() > 0 {
		return nil
	}
	objects := p.charts.Render(ctx, p.Reader, chart, helm.Release{
		Name: cmp.Or(options.ReleaseName, chart.Name), Namespace: p.options.TargetNamespace, Values: values, SkipCRDs: options.SkipCRDs,
	})
	for _, object := range objects {
		if p.options.TargetNamespace != "" && object.ID().Namespace == "" {
			nested.Map(object.Content, "metadata")["namespace"] = p.options.TargetNamespace
		}
	}
	return objects
}

func (p *pass) substitute() {
	variables := map[string]string{}
	for name, value := range p.options.SecretVariables {
		variables[name] = p.Secret(value)
	}
	if maps.Copy(variables, p.options.Variables); len(variables) == 0 {
		return
	}
	for i, object := range p.objects {
		var err error
		p.objects[i].Content, err = substitute.Apply(object, variables)
		p.Fail(err)
	}
}
