package executor

import (
	"cmp"
	"context"
	"time"
)

const (
	// tick is how often a waiting sync looks at its timers.
	tick = 250 * time.Millisecond
	// gateInterval is how often a gate that says wait is asked again.
	gateInterval = 2 * time.Second
	// maxForecastAge is how old a forecast may get during such a wait.
	maxForecastAge = 5 * time.Minute
	// pausePerAwaited lets changes of health gather, because each turn of the loop looks at every awaited object.
	pausePerAwaited = 10 * time.Microsecond
)

// wait returns when the health of an object has changed, or after a tick. It also
// polls what cannot be watched: deletions, pools, and a gate that says wait.
func (e *execution) wait(ctx context.Context) error {
	started := e.clock.Now()
	timer := e.clock.NewTimer(tick)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return nil
	case <-e.health.changed():
		e.clock.Sleep(time.Duration(len(e.awaited)) * pausePerAwaited)
	case <-timer.C():
	}
	e.idle += e.clock.Since(started)

	e.pollDeletions(ctx)
	if e.pools.checkIfDue(ctx) {
		e.notePools()
	}
	waiting := e.state.WaitingForGate()
	if len(waiting) == 0 || e.clock.Since(e.gate.checkedAt) < gateInterval {
		return nil
	}
	e.refresh()
	// A forecast lists every pod. So it is made less often as the wait goes on, and always again before the write.
	return cmp.Or(e.yieldLock(ctx), e.checkGate(ctx, waiting, min(e.idle/2, maxForecastAge)))
}

// pollDeletions looks again at the objects that a finalizer holds.
func (e *execution) pollDeletions(ctx context.Context) {
	var requests []request
	for _, node := range e.state.DueDeletions(e.clock.Now()) {
		requests = append(requests, request{node: node, terminating: true})
	}
	var read []writeResult
	for result := range e.writer.send(ctx, requests) {
		if result.err != nil {
			e.state.Unreadable(result.node, e.clock.Now())
			continue
		}
		e.advance(result, e.clock.Now())
		read = append(read, result)
	}
	for _, result := range read {
		e.noteWritten(result)
	}
}

// yieldLock releases the lock while the gate stops all that is left, so that a
// person can sync with an approval or a fix.
func (e *execution) yieldLock(ctx context.Context) error {
	if !e.lock.held() || e.state.MayWrite() {
		return nil
	}
	defer e.lock.release()
	return e.recorder.save(ctx)
}
