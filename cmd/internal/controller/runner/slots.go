package runner

import "context"

// ReservedSlots are kept for webhooks, approvals and drift, so that those never
// queue behind the thousand units that one commit to a shared repository wakes.
const ReservedSlots = 2

// Slots bound the attempts that are rendering, planning or writing. An attempt that is only waiting holds none.
type Slots struct{ ordinary, reserved chan struct{} }

// NewSlots returns so many ordinary slots, and the reserved ones.
func NewSlots(concurrency int) Slots {
	return Slots{ordinary: make(chan struct{}, concurrency), reserved: make(chan struct{}, ReservedSlots)}
}

// New returns a Slot that is not held yet. Only an urgent one can be a reserved slot.
func (s Slots) New(urgent bool) *Slot { return &Slot{slots: s, urgent: urgent} }

// Slot is one attempt's place among the Slots. It is not safe for concurrent use.
type Slot struct {
	slots  Slots
	urgent bool
	// held is the channel that the slot was taken from, or nil.
	held chan struct{}
}

// Acquire waits for a free slot, unless one is held already. It fails if ctx ends.
func (s *Slot) Acquire(ctx context.Context) error {
	if s.held != nil {
		return nil
	}
	var reserved chan struct{}
	if s.urgent {
		reserved = s.slots.reserved
	}
	select {
	case s.slots.ordinary <- struct{}{}:
		s.held = s.slots.ordinary
	case reserved <- struct{}{}:
		s.held = reserved
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Release frees the slot, if it is held.
func (s *Slot) Release() {
	if s.held != nil {
		<-s.held
		s.held = nil
	}
}

// MakeUrgent lets later calls of Acquire take a reserved slot.
func (s *Slot) MakeUrgent() { s.urgent = true }
