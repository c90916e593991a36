package sources

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gitopsctl/gitopsctl/internal/placeholder"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
	"github.com/gitopsctl/gitopsctl/sources/internal/substitute"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

// FluxOptions are the parts of a Flux Kustomization's build that Kustomize has no field for.
type FluxOptions struct {
	// Variables and SecretVariables are replaced as postBuild does it: in each
	// object's YAML text, and with "" for a variable that is not set.
	Variables, SecretVariables map[string]string
	// UnknownVariables names the sources of more variables, which could not be read.
	// If there are any, a variable that is not set gets a placeholder.
	UnknownVariables []string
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
	p.postBuild(objects)
	for _, object := range objects {
		object.AddMetadata(flux.Labels, flux.Annotations)
	}
	return objects
}

func (p *pass) postBuild(objects []manifest.Object) {
	flux, variables := p.options.Flux, map[string]string{}
	for name, value := range flux.SecretVariables {
		variables[name] = p.Secret(value)
	}
	if maps.Copy(variables, flux.Variables); len(variables)+len(flux.UnknownVariables) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		p.Fail(substitute.CheckName(name))
	}
	valueOf := func(name string, hasDefault bool) string {
		value, isSet := variables[name]
		if isSet || len(flux.UnknownVariables) == 0 {
			return value
		}
		p.Locked++
		switch value = placeholder.Missing(fmt.Sprint(flux.UnknownVariables, name)); {
		case p.Alternate:
			return placeholder.Vary(value)
		case hasDefault:
			// The default is the best guess. The pass that traces placeholders still marks the field.
			return ""
		}
		return value
	}
	for i, object := range objects {
		var err error
		objects[i].Content, err = substitute.InText(object, valueOf)
		p.Fail(err)
	}
}
