package sync_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

// syncAround runs a sync that stands still between its plan and its first write, while meanwhile runs.
func (u *unit) syncAround(code int, meanwhile func(), args ...string) string {
	u.t.Helper()
	var once sync.Once
	planned, resume := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(resume) })
	defer release()
	u.proxied().Intercept(func(r sandbox.Request) sandbox.Fault {
		if r.Resource != "leases" || r.Name != "gitopsctl-unit-"+u.name {
			return nil
		}
		return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			once.Do(func() { close(planned) })
			<-resume
			server.ServeHTTP(w, r)
		}
	})
	run := u.start("sync", args...)
	u.await("the sync has planned", func() bool {
		select {
		case <-planned:
			return true
		default:
			return false
		}
	})
	meanwhile()
	release()
	return clitest.Want(u.t, run.Wait(), code).Output()
}

func TestObjectThatAppearsAfterThePlanIsNotTakenForOurs(t *testing.T) {
	u := newUnit(t)
	u.sync(configMap("stays", ""), configMap("recreated", "ours: old"))
	u.set(configMap("stays", ""), configMap("recreated", "ours: x"), configMap("appears", "ours: x"),
		annotated(configMap("once", "theirs: overwritten"), "gitopsctl.io/apply: create-only"))
	u.syncAround(0, func() {
		u.kubectl("delete", "cm/recreated")
		u.pipe(strings.Join([]string{configMap("recreated", "theirs: x"), configMap("appears", "theirs: x"), configMap("once", "theirs: x")}, "\n---\n"),
			"create", "--field-manager=platform-operator")
	})
	u.sync(configMap("stays", ""))
	u.want("cm/appears", ".data", `{"ours":"x","theirs":"x"}`)
	u.want("cm/recreated", ".data", `{"ours":"x","theirs":"x"}`)
	u.want("cm/once", ".data", `{"theirs":"x"}`)
}

func TestObjectThatAnotherUnitCreatesFirstIsRefused(t *testing.T) {
	a := newUnit(t)
	b := a.sibling()
	a.set(configMap("contested", "from: a"))
	a.wantText(a.syncAround(1, func() { b.sync(configMap("contested", "from: b")) }), "owns it")
	a.want("cm/contested", ".data.from", "b")
}

func TestNamespaceStaysForAnObjectMarkedAfterThePlan(t *testing.T) {
	u := newUnit(t)
	u.sync(namespace("$NS-app"), with(configMap("precious", ""), "namespace: $NS-app"), configMap("stays", ""))
	u.set(configMap("stays", ""))
	output := u.syncAround(1, func() { u.kubectl("annotate", "-n", "$NS-app", "cm/precious", "gitopsctl.io/prune=disabled") },
		"--approve", u.plan(4).ID)
	u.wantText(output, "would destroy ConfigMap $NS-app/precious")
	u.want("ns/$NS-app", ".status.phase", "Active")
}
