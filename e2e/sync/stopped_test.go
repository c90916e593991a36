package sync_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

// inFlight is how many writes a sync has under way at most.
const inFlight = 16

func manyConfigMaps(data string) (documents []string) {
	for i := range 3 * inFlight {
		documents = append(documents, configMap(fmt.Sprint("many-", i), data))
	}
	return documents
}

// startAndStall starts a sync, and returns once its first writes are stored. They are answered after resume.
func (u *unit) startAndStall(proxy *sandbox.Proxy) (run *clitest.Process, resume func()) {
	u.t.Helper()
	var stored atomic.Int32
	resumed := make(chan struct{})
	proxy.Intercept(func(r sandbox.Request) sandbox.Fault {
		if !r.IsWrite() || r.Namespace != u.ns {
			return nil
		}
		return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			answer := httptest.NewRecorder()
			server.ServeHTTP(answer, r)
			stored.Add(1)
			select {
			case <-resumed:
				sandbox.Relay(answer, w)
			case <-r.Context().Done():
			}
		}
	})
	run = u.start("sync")
	u.await("the first writes are stored", func() bool { return stored.Load() == inFlight })
	proxy.Intercept(nil)
	return run, func() { close(resumed) }
}

func TestSyncThatWasPausedPastItsLeaseWritesNoMore(t *testing.T) {
	u := newUnit(t)
	u.sync(append(manyConfigMaps("run: first"), configMap("returns", ""))...)
	u.set(manyConfigMaps("run: paused")...)
	proxy := u.proxied()
	paused, resume := u.startAndStall(proxy)
	paused.Signal(syscall.SIGSTOP)

	u.sync(append(manyConfigMaps("run: last"), configMap("returns", ""))...)
	proxy.Reset()
	resume()
	paused.Signal(syscall.SIGCONT)
	u.wantText(clitest.Want(t, paused.Wait(), 1).Output(), "Sync incomplete", "Lease was not renewed in time")
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("after the pause it wrote %v", writes)
	}
	u.wantSettled()
}

func TestSyncWhoseLeaseIsTakenStopsAndLeavesIt(t *testing.T) {
	u := newUnit(t)
	u.set(deployment("stuck", "", "", "image: never-ready,"))
	run := u.start("sync")
	u.await("the run is waiting", func() bool { return u.exists("deploy/stuck") })
	lease := "lease/gitopsctl-unit-" + u.name
	u.cluster.Kubectl(t, "patch", "-n", "gitops-system", lease, "-p", `{"spec": {"holderIdentity": "another"}}`)
	u.wantText(clitest.Want(t, run.Wait(), 1).Stderr, "or was taken")
	if holder := u.cluster.Kubectl(t, "get", "-n", "gitops-system", lease, "-o", "jsonpath={.spec.holderIdentity}"); holder != "another" {
		t.Errorf("the Lease is held by %q", holder)
	}
}

func TestInterruptedSyncSaysWhichWritesMayHaveGoneThrough(t *testing.T) {
	u := newUnit(t)
	u.set(manyConfigMaps("")...)
	run, _ := u.startAndStall(u.proxied())
	run.Signal(syscall.SIGINT)
	output := strings.Join(strings.Fields(run.Wait().Output()), " ")
	// Ten of each reason are listed.
	u.wantText(output, "may have gone through … 6 more", "the sync ended first … 22 more")
}
