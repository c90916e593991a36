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

// A target is the kind of object that a write goes to. Each target is counted separately, so that Lease renewals
// do not shift the count of other writes.
type target string

const (
	anObject     target = "object"
	aJob         target = "job"
	theInventory target = "inventory"
	theLease     target = "lease"
)

func (r *scenario) targetOf(request sandbox.Request) target {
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

// A faultPoint is just before or just after the nth write to a target.
type faultPoint struct {
	target target
	nth    int
	after  bool
}

func (m faultPoint) String() string {
	return fmt.Sprintf("%s-%s-%d", map[bool]string{false: "before", true: "after"}[m.after], m.target, m.nth)
}

// faultPoints lists the points in the sync from the first revision to the second.
func (s history) faultPoints() (all []faultPoint) {
	// A save writes two copies, and there is one before the changes and one after.
	writes := map[target]int{theInventory: 4, theLease: 2}
	for k, o := range s.second.objects {
		switch {
		case o == s.first.objects[k] || k == guarded:
		case o.expires:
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
			all = append(all, faultPoint{target, i + 1, false}, faultPoint{target, i + 1, true})
		}
	}
	return all
}

// atAWrite calls fire at the scenario's fault point. The returned function waits for a call in progress, and
// prevents a later one.
func (r *scenario) atAWrite(fire func()) (disarm func()) {
	var seen atomic.Int32
	var once sync.Once
	r.intercept(func(request sandbox.Request) sandbox.Fault {
		if r.targetOf(request) != r.faultPoint.target || int(seen.Add(1)) != r.faultPoint.nth {
			return nil
		}
		return func(w http.ResponseWriter, req *http.Request, server http.Handler) {
			answer := httptest.NewRecorder()
			if r.faultPoint.after {
				server.ServeHTTP(answer, req)
			}
			once.Do(func() {
				r.t.Logf("firing %s: %s", r.faultPoint, request)
				r.fired.Store(true)
				fire()
			})
			if r.faultPoint.after {
				sandbox.Relay(answer, w)
			} else {
				server.ServeHTTP(w, req)
			}
		}
	})
	return func() { once.Do(func() {}) }
}
