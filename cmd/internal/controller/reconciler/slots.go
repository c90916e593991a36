package reconciler

import "context"

// expressSlots are kept for webhooks, approvals and drift, so that those never
// queue behind the thousand units that one commit to a shared repository wakes.
const expressSlots = 2

// slots bound the runs that are rendering, planning or writing. A run that is
// only waiting holds none.
type slots struct{ ordinary, express chan struct{} }

func newSlots(concurrency int) slots {
	return slots{ordinary: make(chan struct{}, concurrency), express: make(chan struct{}, expressSlots)}
}

// ticket is one goroutine's claim on a slot. Taking or leaving twice does nothing.
type ticket struct {
	slots  slots
	urgent bool
	held   chan struct{}
}

func (t *ticket) take(ctx context.Context) error {
	if t.held != nil {
		return nil
	}
	var express chan struct{}
	if t.urgent {
		express = t.slots.express
	}
	select {
	case t.slots.ordinary <- struct{}{}:
		t.held = t.slots.ordinary
	case express <- struct{}{}:
		t.held = express
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (t *ticket) leave() {
	if t.held != nil {
		<-t.held
		t.held = nil
	}
}
