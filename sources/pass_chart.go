package sources

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/sources/internal/helm"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
	"github.com/gitopsctl/gitopsctl/sources/internal/sops"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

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
	p.isChart, p.chart = true, ChartVersion{Name: chart.Name, Version: chart.Version}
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
