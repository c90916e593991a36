// Package flux reads Flux's Kustomizations and HelmReleases, and the sources that they name, into units.
package flux

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/engine/tree"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/unit"
	"github.com/gitopsctl/gitopsctl/sources"
)

var (
	kustomizationKind = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	helmReleaseKind   = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
	// The Flux Operator's ResourceSets make objects too. They are not opened, but a plan must say that they are there.
	resourceSetKind = schema.GroupKind{Group: "fluxcd.controlplane.io", Kind: "ResourceSet"}
)

// Reader is the unit.Reader for these objects.
type Reader struct{}

// Defines implements unit.Reader.
func (Reader) Defines(kind schema.GroupKind) bool {
	return kind == kustomizationKind || kind == helmReleaseKind || kind == resourceSetKind
}

// Read implements unit.Reader.
func (Reader) Read(ctx context.Context, definition sources.Object, around unit.Surroundings) unit.Nested {
	switch kinds.Of(definition.Manifest) {
	case kustomizationKind:
		return readKustomization(ctx, definition, around)
	case helmReleaseKind:
		return readHelmRelease(ctx, definition, around)
	}
	return unit.Nested{
		Problem: errors.New("the templates of a ResourceSet are not expanded; plan the output of flux-operator build resourceset on its own"),
		Rules:   tree.Rules{Tool: "Flux"},
	}
}

// Applied implements unit.Reader.
func (Reader) Applied(ctx context.Context, ref plan.Ref, state cluster.Reader) ([]plan.Ref, error) {
	if ref.GroupKind() == helmReleaseKind {
		return appliedByHelmRelease(ctx, ref, state)
	}
	return readInventory(ctx, ref, state)
}
