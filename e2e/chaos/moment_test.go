//go:build linux

package chaos

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
)

// A target is what a write is to. Each is counted by itself, so that renewals of a Lease cannot use up the count.
type target string

const (
	anObject     target = "object"
	aJob         target = "job"
	theInventory target = "inventory"
	theLease     target = "lease"
)

func (r *run) targetOf(request sandbox.Request) target {
	switch {
	case !request.IsWrite():
	case request.Resource == "jobs":
		return aJob
	case request.Namespace == r.name:
		return anObject
	case request.Resource == "configmaps":
		return theInventory
	case request.Resource == "leases" && request.Name == "gitopsctl-unit-"+r.name:
		return theLease
	}
	return ""
}

// A moment is just before or just after the nth write to a target.
type moment struct {
	target target
	nth    int
	after  bool
}

func (m moment) String() string {
	return fmt.Sprintf("%s-%s-%d", map[bool]string{false: "before", true: "after"}[m.after], m.target, m.nth)
}

// moments lists those on the way from the first revision to the second.
func (s story) moments() (all []moment) {
	// A save writes two copies, and there is one before the changes and one after.
	writes := map[target]int{theInventory: 4, theLease: 2}
	for k, o := range s.second.objects {
		switch {
		case o == s.first.objects[k] || k == guarded:
		case o.vanishes:
			// It gets its time to live in a second write, after a save.
			writes[aJob] += 2
			writes[theInventory] += 2
		case k.resource == "jobs":
			writes[aJob]++
		default:
			writes[anObject]++
		}
	}
	for k := range s.first.objects {
		if _, stays := s.second.objects[k]; !stays && !s.second.held {
			writes[anObject]++
		}
	}
	for _, target := range []target{anObject, aJob, theInventory, theLease} {
		for i := range writes[target] {
			all = append(all, moment{target, i + 1, false}, moment{target, i + 1, true})
		}
	}
	return all
}

// atAWrite strikes at the run's moment. The function that it returns waits for a strike under way, and rules out a later one.
func (r *run) atAWrite(strike func()) (disarm func()) {
	var seen atomic.Int32
	var once sync.Once
	r.intercept(func(request sandbox.Request) sandbox.Fault {
		if r.targetOf(request) != r.moment.target || int(seen.Add(1)) != r.moment.nth {
			return nil
		}
		return func(w http.ResponseWriter, req *http.Request, server http.Handler) {
			answer := httptest.NewRecorder()
			if r.moment.after {
				server.ServeHTTP(answer, req)
			}
			once.Do(func() {
				r.t.Logf("striking %s: %s", r.moment, request)
				r.struck.Store(true)
				strike()
			})
			if r.moment.after {
				sandbox.Relay(answer, w)
			} else {
				server.ServeHTTP(w, req)
			}
		}
	})
	return func() { once.Do(func() {}) }
}
