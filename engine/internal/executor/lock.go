package executor

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// unitLock is a sync's hold on its unit's Lease. It lasts across the sync's executions.
type unitLock struct {
	client  *cluster.Client
	request inventory.LockRequest
	// hold is nil while the Lease is not held. Concurrent writes read it through check.
	hold atomic.Pointer[inventory.Hold]
}

func (l *unitLock) held() bool { return l.hold.Load() != nil }

// take comes before any write. A plan that was made without the lock is good only if no
// other sync has saved the inventory since. If another has, the error is errOutdated.
func (l *unitLock) take(ctx context.Context, inv *inventory.Inventory) error {
	// Without its key the inventory cannot be saved, so a write would go unrecorded.
	if err := inv.CheckKey(); err != nil {
		return err
	}
	if l.held() {
		return nil
	}
	hold, err := inventory.Lock(ctx, l.client, l.request)
	if err != nil {
		return err
	}
	l.hold.Store(hold)
	var stale bool
	err = retryTransient(ctx, func() (err error) {
		stale, err = inv.Stale(ctx, l.client)
		return err
	})
	if stale {
		return fmt.Errorf("another run of the unit has come between, so %w", errOutdated)
	}
	return err
}

// check runs before each write, because a process can be paused for longer than its Lease lasts.
func (l *unitLock) check() error {
	if hold := l.hold.Load(); hold != nil {
		return hold.Check()
	}
	return nil
}

func (l *unitLock) release() {
	if hold := l.hold.Swap(nil); hold != nil {
		hold.Release()
	}
}
