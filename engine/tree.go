package engine

import (
	"context"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/internal/planner"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/engine/tree"
	"github.com/gitopsctl/gitopsctl/sources"
)

// PlanTree says what the units' own tools would do to the cluster, with one forecast and one verdict. It writes nothing.
func (e *Engine) PlanTree(ctx context.Context, request tree.Request) (*plan.Plan, error) {
	return planner.PlanTree(ctx, e.env, request)
}

// RenderTarget returns the cluster's version and APIs, which charts are rendered for.
func (e *Engine) RenderTarget(ctx context.Context) (sources.Target, error) {
	return planner.RenderTarget(ctx, e.env)
}

// State reads the cluster or the snapshot.
func (e *Engine) State() forecast.State { return e.env.Reader() }
