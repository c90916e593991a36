// Package events declares what can happen to a unit, and passes it on. The
// reconciler and the runner publish events. The status, the metrics and the log
// subscribe to them, and so know nothing of how a sync is made.
package events

import (
	"context"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

// Handler receives the events of one unit, and ignores the types that it has no use for.
//
// Handle runs on the publisher's goroutine, so several calls may overlap, and a
// sync waits for each. A handler that talks to another system should queue the work.
// An error means that the GitSync's status could not be stored.
type Handler interface {
	Handle(ctx context.Context, event Event) error
}

// HandlerFunc is a Handler that cannot fail.
type HandlerFunc func(ctx context.Context, event Event)

// Handle implements Handler.
func (f HandlerFunc) Handle(ctx context.Context, event Event) error {
	f(ctx, event)
	return nil
}

// Subscriber is called when the controller first sees a GitSync, and returns the handler
// for its events. The handler may publish events of its own on the bus, and receives those too.
type Subscriber func(sync *api.GitSync, bus *Bus) Handler

// Bus carries the events of one unit.
type Bus struct {
	handlers []Handler
}

// NewBus subscribes each subscriber to a GitSync.
func NewBus(sync *api.GitSync, subscribers []Subscriber) *Bus {
	bus := &Bus{}
	for _, subscribe := range subscribers {
		bus.handlers = append(bus.handlers, subscribe(sync, bus))
	}
	return bus
}

// Publish passes an event to every handler in turn, even if some fail.
func (b *Bus) Publish(ctx context.Context, event Event) error {
	var errs []error
	for _, handler := range b.handlers {
		if err := handler.Handle(ctx, event); err != nil {
			errs = append(errs, err)
		}
	}
	return errlist.Join(errs...)
}
