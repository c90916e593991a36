package controller_test

import (
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

func TestDriftIsRepairedWhileTheNewestCommitCannotGoIn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	good := w.commit(map[string]string{"app/a.yaml": configMap("a", "1"), "base/a.yaml": configMap("base", "1")})
	w.startController("--policy", clitest.Files(t, map[string]string{"rule.rego": w.rule("deny", "bad")}))
	base := w.create("base", "--path", "base")
	u := w.create("app", "--path", "app", "--depends-on", base.name)
	u.awaitSynced(good)

	for _, bad := range []struct {
		files         map[string]string
		reason, cause string
	}{
		{map[string]string{"app/a.yaml": "kind: ["}, "Failed", "a.yaml"},
		{map[string]string{"app/a.yaml": configMap("a", "bad")}, "Denied", "bad meets a deny"},
		{map[string]string{"app/a.yaml": configMap("a", "2"), "base/a.yaml": "kind: ["}, "DependencyNotReady", "is not Ready"},
	} {
		w.commit(bad.files)
		u.await(bad.reason, bad.cause, "still enforcing "+good[:12])
		w.tamper("a")
		w.awaitValue("a", "1")
		if got := u.await(bad.reason, bad.cause).Revision; got != good {
			t.Errorf("while %s, the revision is %s, want %s", bad.reason, got, good)
		}
	}
	u.awaitEvent("DriftRepaired", "ConfigMap "+w.ns+"/a")
	u.awaitSynced(w.commit(map[string]string{"base/a.yaml": configMap("base", "2")}))
	w.wantValue("a", "2")
}

func TestACommitThatLeavesAUnitAloneCostsItOnlyItsStatus(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	commit := w.commit(map[string]string{"app/a.yaml": configMap("a", "1")})
	proxy := w.startThroughProxy()
	u := w.create("app", "--path", "app")
	u.awaitSynced(commit)

	// The first commits may meet the looks that follow the unit's own writes.
	for attempt, reads := 0, 1; reads > 0; attempt++ {
		if attempt == 10 {
			t.Fatalf("each commit made the unit read its objects: %v", proxy.Requests())
		}
		proxy.Reset()
		u.awaitSynced(w.commit(map[string]string{"README.md": commit}))
		commit, reads = w.repo.Head(t), 0
		for _, request := range proxy.Requests() {
			if request.Resource == "configmaps" {
				reads++
			}
		}
	}

	w.tamper("a")
	w.awaitValue("a", "1")
	u.await("Synced", `"drift":true`)
	changed := w.commit(map[string]string{"app/a.yaml": configMap("a", "2")})
	u.awaitSynced(changed)
	w.wantValue("a", "2")
	u.awaitEvent("Synced", changed[:12])
	idle := w.commit(map[string]string{"README.md": "again"})
	u.awaitSynced(idle)
	last := w.commit(map[string]string{"app/a.yaml": configMap("a", "3")})
	u.awaitEvent("Synced", last[:12])
	if events := w.Kubectl(t, "get", "events", "-n", system, "--field-selector", "involvedObject.name="+u.name); strings.Contains(events, idle[:12]) {
		t.Errorf("a commit that changed nothing has an Event:\n%s", events)
	}
}
