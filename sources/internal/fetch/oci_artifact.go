package fetch

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/internal/tarball"
	"github.com/gitopsctl/gitopsctl/sources/internal/oci"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
	"github.com/gitopsctl/gitopsctl/sources/internal/web"
)

// OCIArtifact fetches a tarball of files from a registry, such as flux push artifact makes.
type OCIArtifact struct {
	URL string
	// Ref is a digest, a tag if IsTag is set, and otherwise a range of versions.
	Ref   string
	IsTag bool
	// TagFilter is a regular expression for the tags that a range may choose from.
	TagFilter string
	// LayerTypes are the media types to choose a layer by. With none, the first layer is taken.
	LayerTypes []string
	Options    oci.Options
}

// Fetch implements Fetcher.
func (a OCIArtifact) Fetch(ctx context.Context) (Content, error) {
	place, err := a.Options.Web.Mirrors.Find(a.URL)
	if place.Path != "" {
		return MirroredDirectory{Path: place.Path, Ref: a.Ref}.Fetch(ctx)
	}
	var files Files
	if err == nil {
		files, err = a.pull(ctx, place.URL)
	}
	if err != nil {
		return nil, gitrepo.Unavailable(fmt.Errorf("%s: %w", web.Shown(a.URL), err))
	}
	return files, nil
}

func (a OCIArtifact) pull(ctx context.Context, url string) (Files, error) {
	repository, err := oci.Open(url, a.Options)
	if err != nil {
		return Files{}, err
	}
	reference := cmp.Or(a.Ref, "latest")
	if a.Ref != "" && !a.IsTag && !oci.IsExact(a.Ref) {
		if reference, err = repository.HighestVersion(ctx, a.Ref, a.TagFilter); err != nil {
			return Files{}, err
		}
	}
	packed, digest, err := repository.Pull(ctx, reference, a.LayerTypes...)
	if err != nil {
		return Files{}, err
	}
	contents, err := tarball.Files(packed)
	if err != nil {
		return Files{}, err
	}
	files := make(map[string]tree.File, len(contents))
	for name, content := range contents {
		files[name] = tree.File{Content: content}
	}
	return Files{Root: tree.InMemory(files, ""), Revision: digest}, nil
}
