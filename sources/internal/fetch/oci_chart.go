package fetch

import (
	"context"
	"path"
	"strings"

	"github.com/gitopsctl/gitopsctl/sources/internal/helm"
)

// OCIChart fetches the chart at oci://HOST/PATH/NAME.
type OCIChart struct {
	// URL may end in :VERSION, if Version is empty.
	URL string
	// Version may be a range. With no version at all, the latest release is fetched.
	Version string
	Options helm.PullOptions
}

// Fetch implements Fetcher.
func (o OCIChart) Fetch(ctx context.Context) (Content, error) {
	chart := ChartRepository{Version: o.Version, Options: o.Options}
	chart.URL, chart.Chart = path.Split(strings.TrimSuffix(o.URL, "/"))
	if name, tag, hasTag := strings.Cut(chart.Chart, ":"); hasTag && o.Version == "" && !strings.Contains(name, "@") {
		chart.Chart, chart.Version = name, tag
	}
	return chart.Fetch(ctx)
}
