package engine

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
)

// unitLock is a sync's hold on its unit's Lease.
type unitLock struct {
	lost func()
	// hold is nil while the Lease is not held.
	hold atomic.Pointer[inventory.Hold]
}

func (l *unitLock) held() bool { return l.hold.Load() != nil }

// check comes before each write, since a process can be paused for longer than its Lease lasts.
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

// takeLock comes before any write. A plan made without the lock stands only if
// no other run has saved the inventory since, and otherwise the error is errOutdated.
func (r *run) takeLock(ctx context.Context) error {
	// Without its key the inventory cannot be saved, so a write would go unrecorded.
	if err := r.inventory.CheckKey(); err != nil {
		return err
	}
	if r.lock.held() {
		return nil
	}
	hold, err := inventory.Lock(ctx, r.client, inventory.LockRequest{
		Unit: r.request.Unit, Patience: r.request.Timeout, Lost: r.lock.lost,
		Waiting: func(holder string) { r.notice("waiting for another run of %s (%s) to end", r.request.Unit, holder) },
	})
	if err != nil {
		return err
	}
	r.lock.hold.Store(hold)
	var stale bool
	err = persist(ctx, func() (err error) {
		stale, err = r.inventory.Stale(ctx, r.client)
		return err
	})
	if stale {
		return fmt.Errorf("another run of the unit has come between, so %w", errOutdated)
	}
	return err
}

// yieldLock lets others in while all that is left is stopped by the gate, so
// that a person can approve it or bring a fix.
func (r *run) yieldLock(ctx context.Context) error {
	if !r.lock.held() || r.mayWrite() {
		return nil
	}
	defer r.lock.release()
	return r.save(ctx)
}
