package sources

import (
	"context"
	"fmt"

	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
	"github.com/gitopsctl/gitopsctl/sources/internal/substitute"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

// FluxOptions are the parts of a Flux Kustomization's build that Kustomize has no field for.
//
// With them, variables are replaced as postBuild does it: in each object's YAML text, and with "" for one that is not set.
type FluxOptions struct {
	// Labels and Annotations go on each object, and not on its pod template.
	Labels, Annotations map[string]string
	// Decrypts is set if Flux is told to decrypt the source.
	Decrypts bool
}

// readAsFlux builds the directory at start as kustomize-controller does.
func (p *pass) readAsFlux(ctx context.Context, start tree.Path) []manifest.Object {
	if !start.IsDir() {
		p.Fail(fmt.Errorf("%s: the path of a Flux Kustomization must be a directory", start))
		return nil
	}
	flux := p.options.Flux
	objects := p.builder.BuildAsFlux(ctx, start, p.options.Kustomize.edit(p.options.TargetNamespace))
	if p.MetEncrypted && !flux.Decrypts {
		p.Warn(manifest.Origin{File: start.String()}, "it has encrypted content, and its Kustomization has no spec.decryption; Flux decrypts nothing without that")
	}
	p.substitute(objects, substitute.InText)
	for _, object := range objects {
		object.AddMetadata(flux.Labels, flux.Annotations)
	}
	return objects
}
