package engine

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/sources"
)

// TreeRequest asks for one plan over all the units that write to a cluster.
// The units have been rendered already.
type TreeRequest struct {
	// Revision identifies what was rendered.
	Revision string
	// Base identifies the revision that is compared against. If it is empty,
	// the units are compared with the cluster.
	Base string
	// Units have each parent before its children. With a Base, the units that
	// are the same in both revisions may be left out.
	Units []TreeUnit
	// Omitted counts the objects of the units that were left out.
	Omitted int
	// Only and AssumeRevoked are as in Request.
	Only          []string
	AssumeRevoked bool
}

// TreeUnit is one rendered unit of a tree.
type TreeUnit struct {
	// Ref is the object that defines the unit. It is zero for the source itself.
	Ref plan.Ref
	// After are the units that are applied first: its parent, and those that it depends on.
	After []plan.Ref
	// Namespace is where its objects go if they name none, and BaseNamespace where they went in the base.
	Namespace, BaseNamespace string

	// Source holds its objects. It is nil if the unit is deleted, or could not be opened.
	Source *sources.Revision
	// Base holds its objects in the base. It is nil if the unit is new, or if there is no base.
	Base *sources.Revision
	// Applied are the objects that its tool has recorded in the cluster. With no
	// base, those that have left the tree are its deletions.
	Applied []plan.Ref
	// Deleted is set if the object that defines the unit is deleted.
	Deleted bool
	// Suspended is set if its tool applies nothing until someone resumes the unit.
	Suspended bool
	// Unseen, if set, says why the unit may change in ways that the plan does not show.
	// The forecast is then unknown at best, and nothing is deleted for being absent from Source.
	Unseen string
	// Findings are added to the plan's.
	Findings []plan.Finding
	Rules    UnitRules
}

// UnitRules say how a unit's own tool applies its objects. A nil function never matches.
type UnitRules struct {
	// FieldManager is the name under which the tool writes, such as kustomize-controller.
	// It is empty if the tool is gitopsctl.
	FieldManager string
	// Inventory names the unit, if the tool is gitopsctl.
	Inventory plan.Unit
	// Ignore lists the fields that the tool leaves as they are.
	Ignore []IgnoreRule
	// Keeps reports whether an object stays in the cluster when it leaves the unit, or when the unit is deleted.
	Keeps func(object *unstructured.Unstructured, unitDeleted bool) bool
	// SkipsUpdate reports whether the tool leaves an object alone once it exists.
	SkipsUpdate func(object *unstructured.Unstructured) bool
	// Replaces reports whether the tool deletes and creates an object when an immutable field changes.
	Replaces func(object *unstructured.Unstructured) bool
}

// PlanTree says what the units' own tools would do to the cluster, with one forecast and one verdict. It writes nothing.
func (e *Engine) PlanTree(ctx context.Context, request TreeRequest) (*plan.Plan, error) {
	return nil, errors.ErrUnsupported
}

// RenderTarget returns the cluster's version and APIs, which charts are rendered for.
func (e *Engine) RenderTarget(ctx context.Context) (sources.Target, error) {
	return sources.Target{}, nil
}

// State reads the cluster or the snapshot.
func (e *Engine) State() forecast.State { return e.env.Reader() }
