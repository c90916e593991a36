package sources

import (
	"context"
	"path"

	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

// readAsArgo chooses the renderer as Argo CD does.
func (p *pass) readAsArgo(ctx context.Context, start tree.Path) []manifest.Object {
	return p.readFiles(ctx, start)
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
