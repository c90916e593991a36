package engine

import (
	"context"
	"io"
)

// Snapshot writes the cluster's state for Offline to read, with secret values
// masked. It returns a warning for each kind or API that it could not read.
func (e *Engine) Snapshot(ctx context.Context, w io.Writer) (warnings []string, err error) {
	if e.client == nil {
		return nil, errOffline
	}
	return e.client.WriteSnapshot(ctx, w, e.options.ClusterName, e.now())
}
