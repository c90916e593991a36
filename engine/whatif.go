package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// WhatIf forecasts a drain or a loss of nodes, with no source. It writes nothing.
func (e *Engine) WhatIf(ctx context.Context, question forecast.Question) (plan.Forecast, error) {
	return forecast.WhatIf(ctx, e.state, question, e.stateTime())
}

// stateTime is the clock by which to judge objects: in a snapshot, they have not aged since.
func (e *Engine) stateTime() time.Time { return cmp.Or(e.SnapshotTime(), e.now()) }

// SnapshotTime is when an offline Engine's snapshot was taken. It is zero for a
// kubectl dump, and for a live cluster.
func (e *Engine) SnapshotTime() time.Time {
	if e.snapshot == nil {
		return time.Time{}
	}
	return e.snapshot.Header.Time
}
