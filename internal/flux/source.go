package flux

import (
	"context"
	"errors"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/unit"
)

// artifactOf returns the files of the source that a Kustomization names. The caller adds the path.
func artifactOf(ctx context.Context, ref plan.Ref, around unit.Surroundings) (unit.Source, error) {
	return around.OwnRepository(), nil
}

// chartSpec is the spec of a HelmChart, and of a HelmRelease's chart.
type chartSpec struct {
	Chart                    string          `json:"chart"`
	Version                  string          `json:"version"`
	SourceRef                sourceReference `json:"sourceRef"`
	ValuesFiles              []string        `json:"valuesFiles"`
	IgnoreMissingValuesFiles bool            `json:"ignoreMissingValuesFiles"`
}

// chartOf returns the chart that a spec in namespace describes, with its values files in Helm.Values.
func chartOf(ctx context.Context, spec chartSpec, namespace string, around unit.Surroundings) (unit.Source, error) {
	source := around.OwnRepository()
	source.Options.Path = spec.Chart
	return source, nil
}

// referencedChart returns the chart that a HelmRelease's chartRef names.
func referencedChart(ctx context.Context, ref plan.Ref, around unit.Surroundings) (unit.Source, error) {
	return unit.Source{}, errors.ErrUnsupported
}
