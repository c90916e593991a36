package schedule

import (
	"time"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/events"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

const (
	// promptRepairs is how many times in a row an object is repaired without delay.
	promptRepairs = 5
	// repairCountTTL is how long an object must be left alone for its count to start again.
	repairCountTTL = 30 * time.Second
	maxRepairDelay = 5 * time.Minute
)

// repairCount says how many times in a row an object was repaired, and when it may be repaired next.
type repairCount struct {
	repairs   int
	notBefore time.Time
}

func (c repairCount) expired(now time.Time) bool { return now.After(c.notBefore.Add(repairCountTTL)) }

// repaired counts a repair, and delays the next one if something keeps changing the object back.
func (s *State) repaired(object plan.Ref, now time.Time) Actions {
	count := repairCount{repairs: 1, notBefore: now}
	if before := s.repairs.get(object); !before.expired(now) {
		count.repairs += before.repairs
	}
	if excess := count.repairs - promptRepairs; excess >= 0 {
		count.notBefore = now.Add(min(2*time.Second<<min(excess, 16), maxRepairDelay))
	}
	s.repairs = s.repairs.with(object, count)
	if count.repairs == promptRepairs {
		return Actions{Publish: events.Contested{Object: object}}
	}
	return Actions{}
}
