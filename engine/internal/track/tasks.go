package track

import (
	"context"
	"sync"
	"time"
)

// tasks are a Tracker's goroutines.
type tasks struct {
	ctx    context.Context
	cancel context.CancelFunc
	// mu keeps a task from starting while stop waits.
	mu      sync.Mutex
	running sync.WaitGroup
}

func newTasks(ctx context.Context) *tasks {
	ctx, cancel := context.WithCancel(ctx)
	return &tasks{ctx: ctx, cancel: cancel}
}

func (t *tasks) start(task func(context.Context)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() == nil {
		t.running.Go(func() { task(t.ctx) })
	}
}

func (t *tasks) stop() {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	t.running.Wait()
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// backoff spaces out the attempts of a loop that keeps failing.
type backoff struct {
	delay time.Duration
	began time.Time
}

const (
	// shortestPause also lets a burst of new objects share one watch.
	shortestPause = 25 * time.Millisecond
	longestPause  = 2 * time.Second
)

// next waits for the next attempt, and reports whether there should be one.
func (p *backoff) next(ctx context.Context) bool {
	if time.Since(p.began) > longestPause {
		p.delay = 0
	}
	p.delay = min(max(2*p.delay, shortestPause), longestPause)
	sleep(ctx, p.delay)
	p.began = time.Now()
	return ctx.Err() == nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
