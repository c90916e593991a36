package runner

import (
	"container/list"
	"context"
	"sync"
)

// ReservedSlots are kept for attempts that must not queue behind the thousand units that one commit wakes, or behind
// another tenant's slow ones: the urgent attempts, and those of a namespace that holds no slot. A namespace gets at most one.
const ReservedSlots = 2

// Slots bound the attempts that are rendering, planning or writing. An attempt that is only waiting holds none.
// A free slot goes to the namespace that holds the fewest. Within a namespace, urgent attempts go first.
type Slots struct {
	mu                         sync.Mutex
	freeOrdinary, freeReserved int
	// shares has the namespaces that hold a slot or wait for one.
	shares map[string]*share
	// arrivals counts the waits so far.
	arrivals int
}

// share is one namespace's part of the Slots.
type share struct {
	held          int
	holdsReserved bool
	// urgent and others are queues of *Slot.
	urgent, others list.List
}

// NewSlots returns so many ordinary slots, and the reserved ones.
func NewSlots(concurrency int) *Slots {
	return &Slots{freeOrdinary: concurrency, freeReserved: ReservedSlots, shares: map[string]*share{}}
}

// New returns a Slot that is not held yet.
func (s *Slots) New(namespace string, urgent bool) *Slot {
	return &Slot{slots: s, namespace: namespace, urgent: urgent}
}

// Slot is one attempt's place among the Slots. It is not safe for concurrent use.
type Slot struct {
	slots     *Slots
	namespace string
	urgent    bool

	// The mutex of slots guards these.
	held, reserved bool
	arrival        int
	granted        chan struct{}
}

// Acquire waits for a free slot, unless one is held already. It fails if ctx ends.
func (s *Slot) Acquire(ctx context.Context) error {
	if s.held {
		return nil
	}
	leaveQueue := s.slots.enqueue(s)
	select {
	case <-s.granted:
	case <-ctx.Done():
		leaveQueue()
	}
	return ctx.Err()
}

// Release frees the slot, if it is held.
func (s *Slot) Release() {
	if !s.held {
		return
	}
	all := s.slots
	all.mu.Lock()
	defer all.mu.Unlock()
	own := all.shares[s.namespace]
	s.held = false
	if own.held--; s.reserved {
		all.freeReserved, own.holdsReserved = all.freeReserved+1, false
	} else {
		all.freeOrdinary++
	}
	all.grant()
}

// MakeUrgent makes later calls of Acquire urgent.
func (s *Slot) MakeUrgent() { s.urgent = true }

func (s *Slots) enqueue(slot *Slot) (leaveQueue func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shares[slot.namespace] == nil {
		s.shares[slot.namespace] = &share{}
	}
	queue := &s.shares[slot.namespace].others
	if slot.urgent {
		queue = &s.shares[slot.namespace].urgent
	}
	s.arrivals++
	slot.arrival, slot.granted = s.arrivals, make(chan struct{})
	place := queue.PushBack(slot)
	s.grant()
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		queue.Remove(place) // This does nothing if the slot has been granted meanwhile.
	}
}

// grant hands out free slots for as long as any waiting attempt may take one.
func (s *Slots) grant() {
	for winner := s.nextShare(); winner != nil; winner = s.nextShare() {
		queue := winner.queue()
		slot := queue.Remove(queue.Front()).(*Slot)
		slot.held, slot.reserved = true, s.freeOrdinary == 0
		if winner.held++; slot.reserved {
			s.freeReserved, winner.holdsReserved = s.freeReserved-1, true
		} else {
			s.freeOrdinary--
		}
		close(slot.granted)
	}
}

// nextShare returns the namespace whose turn it is, or nil. It also forgets those that are idle.
func (s *Slots) nextShare() (next *share) {
	for namespace, candidate := range s.shares {
		if candidate.queue().Len() == 0 {
			if candidate.held == 0 {
				delete(s.shares, namespace)
			}
			continue
		}
		mayTakeReserved := s.freeReserved > 0 && !candidate.holdsReserved && (candidate.held == 0 || candidate.first().urgent)
		if (s.freeOrdinary > 0 || mayTakeReserved) && (next == nil || candidate.goesBefore(next)) {
			next = candidate
		}
	}
	return next
}

func (s *share) queue() *list.List {
	if s.urgent.Len() > 0 {
		return &s.urgent
	}
	return &s.others
}

func (s *share) first() *Slot { return s.queue().Front().Value.(*Slot) }

func (s *share) goesBefore(other *share) bool {
	switch ours, theirs := s.first(), other.first(); {
	case s.held != other.held:
		return s.held < other.held
	case ours.urgent != theirs.urgent:
		return ours.urgent
	default:
		return ours.arrival < theirs.arrival
	}
}
