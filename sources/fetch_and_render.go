package sources

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/sources/internal/fetch"
	"github.com/gitopsctl/gitopsctl/sources/internal/helm"
	"github.com/gitopsctl/gitopsctl/sources/internal/sops/keyring"
)

func (s *source) Render(ctx context.Context, target Target) (*Revision, error) {
	r := &render{options: s.options, keys: &keyring.Keyring{}, remotes: s.newRemotes(), charts: &helm.Renderer{
		Puller:  helm.NewPuller(s.pullOptions()),
		Cluster: helm.Release{Namespace: target.Namespace, KubernetesVersion: target.KubernetesVersion, APIVersions: target.APIVersions},
	}}
	var err error
	if !s.options.NoDecrypt {
		if r.keys, err = keyring.New(ctx, s.options.DecryptionKeys, !s.options.Restricted); err != nil {
			return nil, err
		}
	}
	if r.content, err = s.fetcher.Fetch(ctx); err != nil {
		return nil, err
	}
	if files, ok := r.content.(fetch.Files); ok {
		r.remotes.repo = files.Repo
		if r.content, err = selectPath(files, s.options.Path); err != nil {
			return nil, err
		}
	}
	revision, err := r.revision(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	revision.Warnings = slices.Concat(s.warnings, revision.Warnings)
	return revision, nil
}

// selectPath moves the root of the files to a directory or file within them.
func selectPath(files fetch.Files, path string) (_ fetch.Files, err error) {
	if path == "" {
		return files, nil
	}
	// Flux writes a path as ./apps, and some people as /apps.
	if files.Root, err = files.Root.Join(strings.TrimLeft(filepath.ToSlash(path), "/")); err != nil {
		return files, fmt.Errorf("cannot read the path %q in the source: %w", path, err)
	}
	return files, nil
}
