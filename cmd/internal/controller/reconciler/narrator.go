package reconciler

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/status"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

const (
	// firstWord spares a quick sync a status write, and Ready a flicker.
	firstWord = 300 * time.Millisecond
	wordGap   = time.Second
)

// narrator says what a sync is doing, off the engine's goroutines and at a bounded rate.
type narrator struct {
	mu       sync.Mutex
	awaited  map[plan.Ref]string
	quit     chan struct{}
	finished chan struct{}
}

// start takes the place of an earlier start.
func (n *narrator) start(say func(activity string), otherwise string) {
	n.stop()
	n.quit, n.finished = make(chan struct{}), make(chan struct{})
	go func() {
		defer close(n.finished)
		for said, gap := "", firstWord; ; gap = wordGap {
			select {
			case <-n.quit:
				return
			case <-time.After(gap):
			}
			if activity := n.activity(otherwise); activity != said {
				said = activity
				say(activity)
			}
		}
	}()
}

// stop returns once nothing more will be said.
func (n *narrator) stop() {
	if n.quit != nil {
		close(n.quit)
		<-n.finished
		n.quit = nil
	}
}

func (n *narrator) awaiting(object plan.Ref, message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.awaited == nil {
		n.awaited = map[plan.Ref]string{}
	}
	n.awaited[object] = message
}

func (n *narrator) settled(object plan.Ref) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.awaited, object)
}

func (n *narrator) activity(otherwise string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.awaited) == 0 {
		return otherwise
	}
	first := slices.MinFunc(slices.Collect(maps.Keys(n.awaited)), plan.Ref.Compare)
	if first == (plan.Ref{}) {
		return n.awaited[first]
	}
	return fmt.Sprintf("waiting for %s: %s%s", first, n.awaited[first], status.AndMore(len(n.awaited)))
}
