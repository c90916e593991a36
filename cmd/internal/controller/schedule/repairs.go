package schedule

import (
	"time"

	iradix "github.com/hashicorp/go-immutable-radix/v2"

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

// repairCounts is an immutable map from objects to their counts. Copying a Go map for
// each repair would make the repair of a whole unit quadratic. The zero value is empty.
type repairCounts struct{ tree *iradix.Tree[repairCount] }

func repairKey(object plan.Ref) []byte { return []byte(object.Group + " " + object.String()) }

func (r repairCounts) get(object plan.Ref) repairCount {
	if r.tree == nil {
		return repairCount{}
	}
	count, _ := r.tree.Get(repairKey(object))
	return count
}

func (r repairCounts) with(object plan.Ref, count repairCount) repairCounts {
	if r.tree == nil {
		r.tree = iradix.New[repairCount]()
	}
	r.tree, _, _ = r.tree.Insert(repairKey(object), count)
	return r
}

func (r repairCounts) withoutExpired(now time.Time) repairCounts {
	if r.tree == nil {
		return r
	}
	kept := r.tree.Txn()
	r.tree.Root().Walk(func(key []byte, count repairCount) (stop bool) {
		if count.expired(now) {
			kept.Delete(key)
		}
		return false
	})
	return repairCounts{kept.Commit()}
}
