// Package argo reads Argo CD's Applications and ApplicationSets into units.
package argo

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
	applicationKind    = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}
	applicationSetKind = schema.GroupKind{Group: "argoproj.io", Kind: "ApplicationSet"}
)

// Reader is the unit.Reader for these objects.
type Reader struct{}

// Defines implements unit.Reader.
func (Reader) Defines(kind schema.GroupKind) bool {
	return kind == applicationKind || kind == applicationSetKind
}

// Read implements unit.Reader.
func (Reader) Read(ctx context.Context, definition sources.Object, around unit.Surroundings) unit.Nested {
	if kinds.Of(definition.Manifest) == applicationKind {
		return readApplication(ctx, definition, around)
	}
	return readApplicationSet(ctx, definition, around)
}

// Applied implements unit.Reader.
func (Reader) Applied(ctx context.Context, ref plan.Ref, state cluster.Reader) ([]plan.Ref, error) {
	live, err := unit.ReadLive(ctx, ref, state)
	if cluster.Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var resources []plan.Ref
	err = unit.Decode(live, &resources, "status", "resources")
	return resources, err
}
