package fetch

import (
	"context"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/sources/internal/helm"
)

// ChartRepository fetches a chart by name. As in Helm, the repository is a web
// server with an index.yaml, or a path in an OCI registry.
type ChartRepository struct {
	URL, Chart string
	// Version may be a range, or empty for the latest release.
	Version string
	Options helm.PullOptions
}

// Fetch implements Fetcher.
func (r ChartRepository) Fetch(ctx context.Context) (Content, error) {
	chart, err := helm.NewPuller(r.Options).Pull(ctx, r.URL, r.Chart, r.Version)
	if err != nil {
		return nil, gitrepo.Unavailable(err)
	}
	return Chart{chart}, nil
}
