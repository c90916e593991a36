package drift

import (
	"maps"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

const (
	// promptRepairs is how many times in a row an object is repaired without delay.
	promptRepairs = 5
	// truce is how long an object must be left alone for its count to start again.
	truce        = 30 * time.Second
	longestDelay = 5 * time.Minute
)

// Pacer slows down the repair of an object that something else keeps changing
// back. The zero value is ready.
type Pacer struct {
	contests map[plan.Ref]contest
}

type contest struct {
	repairs   int
	notBefore time.Time
}

// Repaired notes a repair, and reports whether it is the one that starts the delays.
func (p *Pacer) Repaired(object plan.Ref, now time.Time) bool {
	if p.contests == nil {
		p.contests = map[plan.Ref]contest{}
	}
	c := p.contests[object]
	if c.over(now) {
		c = contest{}
	}
	c.repairs++
	c.notBefore = now
	if excess := c.repairs - promptRepairs; excess >= 0 {
		c.notBefore = now.Add(min(2*time.Second<<min(excess, 16), longestDelay))
	}
	p.contests[object] = c
	return c.repairs == promptRepairs
}

// NotBefore returns the earliest time at which a change to the object may cause a repair.
func (p *Pacer) NotBefore(object plan.Ref) time.Time { return p.contests[object].notBefore }

// Tidy forgets the objects that have been left alone.
func (p *Pacer) Tidy(now time.Time) {
	maps.DeleteFunc(p.contests, func(_ plan.Ref, c contest) bool { return c.over(now) })
}

func (c contest) over(now time.Time) bool { return now.After(c.notBefore.Add(truce)) }
