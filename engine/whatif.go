package engine

import (
	"context"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// WhatIf forecasts a drain or a loss of nodes, with no source. It writes nothing.
func (e *Engine) WhatIf(ctx context.Context, question forecast.Question) (plan.Forecast, error) {
	now := e.SnapshotTime()
	if now.IsZero() {
		now = e.now()
	}
	return forecast.WhatIf(ctx, e.state, question, now)
}

// SnapshotTime is when an offline Engine's snapshot was taken. It is zero for a
// kubectl dump, and for a live cluster.
func (e *Engine) SnapshotTime() time.Time {
	if e.snapshot == nil {
		return time.Time{}
	}
	return e.snapshot.Header.Time
}
