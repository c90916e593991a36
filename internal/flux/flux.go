// Package flux reads Flux's Kustomizations and HelmReleases, and the sources that they name, into units.
package flux

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/unit"
	"github.com/gitopsctl/gitopsctl/sources"
)

var (
	kustomizationKind = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	helmReleaseKind   = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
)

// Reader is the unit.Reader for these objects.
type Reader struct{}

// Defines implements unit.Reader.
func (Reader) Defines(kind schema.GroupKind) bool {
	return kind == kustomizationKind || kind == helmReleaseKind
}

// Read implements unit.Reader.
func (Reader) Read(ctx context.Context, definition sources.Object, around unit.Surroundings) unit.Nested {
	if kinds.Of(definition.Manifest) == kustomizationKind {
		return readKustomization(ctx, definition, around)
	}
	return readHelmRelease(ctx, definition, around)
}

// Applied implements unit.Reader.
func (Reader) Applied(ctx context.Context, ref plan.Ref, state cluster.Reader) ([]plan.Ref, error) {
	if ref.GroupKind() == kustomizationKind {
		return appliedByKustomization(ctx, ref, state)
	}
	return appliedByHelmRelease(ctx, ref, state)
}
