//go:build linux

package chaos

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
)

// A companion is a fault that goes with a kill. It calls strike each time that it takes effect.
type companion struct {
	name string
	// intercept, if set, makes the API server misbehave until the kill, and then until the fault has struck.
	intercept func(r *scenario, strike func()) sandbox.Interceptor
	// afterKill, if set, does damage for the next process to find.
	afterKill func(r *scenario, strike func())
}

// maxFailedReads bounds the reads and dry runs that a companion fails. One is enough to end a plan, so without a bound
// it would be a matter of luck whether a sync gets as far as the write at which it is killed. Writes go on failing.
const maxFailedReads = 20

func failing(fault sandbox.Fault) func(*scenario, func()) sandbox.Interceptor {
	return func(r *scenario, strike func()) sandbox.Interceptor {
		var failedReads atomic.Int32
		fail := failSome(r.random.Uint64(), fault, strike)
		return func(request sandbox.Request) sandbox.Fault {
			chosen := fail(request)
			if chosen != nil && !request.IsWrite() && failedReads.Add(1) > maxFailedReads {
				return nil
			}
			return chosen
		}
	}
}

var (
	apiCompanions = []companion{
		{name: "429", intercept: failing(sandbox.Refuse(http.StatusTooManyRequests))},
		{name: "500", intercept: failing(sandbox.Refuse(http.StatusInternalServerError))},
		{name: "dropped-replies", intercept: failing(sandbox.DropReply)},
	}
	otherCompanions = []companion{
		{name: "damaged-cache", afterKill: func(r *scenario, strike func()) {
			r.damageCachedFiles(r.random.IntN(2) == 0)
			strike()
		}},
		{name: "git-down", afterKill: func(r *scenario, strike func()) {
			r.server.SetDown(true)
			r.server.OnRequest(func() {
				r.server.OnRequest(nil)
				strike()
				time.AfterFunc(time.Second, func() { r.server.SetDown(false) })
			})
		}},
	}
)

// drawCompanions returns one fault or two.
func (r *scenario) drawCompanions() []companion {
	both := []companion{apiCompanions[r.random.IntN(len(apiCompanions))], otherCompanions[r.random.IntN(len(otherCompanions))]}
	return [][]companion{both, both[:1], both[1:]}[r.random.IntN(3)]
}

// activeCompanions are the companions of one kill.
type activeCompanions struct {
	*scenario
	all          []companion
	struck       []atomic.Bool
	interceptors []sandbox.Interceptor
}

func (r *scenario) startCompanions(all []companion) *activeCompanions {
	a := &activeCompanions{scenario: r, all: all, struck: make([]atomic.Bool, len(all)), interceptors: make([]sandbox.Interceptor, len(all))}
	for i, c := range all {
		r.t.Logf("with the fault %s", c.name)
		if c.intercept != nil {
			a.interceptors[i] = c.intercept(r, func() { a.struck[i].Store(true) })
		}
	}
	return a
}

func (a *activeCompanions) intercept(request sandbox.Request) sandbox.Fault {
	for i, interceptor := range a.interceptors {
		if isOver := a.fired.Load() && a.struck[i].Load(); interceptor != nil && !isOver {
			return interceptor(request)
		}
	}
	return nil
}

func (a *activeCompanions) afterKill() {
	for i, c := range a.all {
		if c.afterKill != nil {
			c.afterKill(a.scenario, func() { a.struck[i].Store(true) })
		}
	}
}

func (a *activeCompanions) finish() {
	for i, c := range a.all {
		if !a.struck[i].Load() {
			a.t.Errorf("the fault %s never struck", c.name)
		}
	}
}
