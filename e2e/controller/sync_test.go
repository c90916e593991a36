package controller_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestCommitsAreAppliedAndCanBeSeen(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	metrics, probes := w.freeAddress(), w.freeAddress()
	first := w.commit(map[string]string{"a.yaml": configMap("a", "1"), "b.yaml": configMap("b", "1")})
	u := w.create("app")
	clitest.WantIn(t, w.cli("status", u.name), "is Pending", "no controller is running")

	controller := w.startController("--metrics-address", metrics, "--probe-address", probes)
	w.Kubectl(t, "wait", "-n", system, "gitsync/"+u.name, "--for=condition=Ready", "--timeout=2m")
	w.wantValue("a", "1")
	clitest.WantIn(t, w.Kubectl(t, "get", "-n", system, "gitsync", u.name), "True", "Synced")

	w.commit(map[string]string{"a.yaml": configMap("a", "2")})
	second := w.repo.Remove(t, "b.yaml")
	u.awaitSynced(second)
	w.wantValue("a", "2")
	w.wantValue("b", absent)
	u.awaitEvent("Synced", second[:12])
	clitest.WantIn(t, w.cli("status", u.name), "is Synced", second, first[:12])
	clitest.WantIn(t, w.cli("status"), u.String())

	// Rolling back is pinning, by the abbreviation that status prints.
	u.patch(`{"spec":{"source":{"ref":"` + first[:12] + `"}}}`)
	u.awaitSynced(first)
	w.wantValue("b", "1")

	w.awaitPage("http://"+probes+"/healthz", "ok")
	w.awaitPage("http://"+probes+"/readyz", "ok")
	w.tamper("a")
	page := w.awaitPage("http://"+metrics+"/metrics", "gitopsctl_drift_repairs_total",
		fmt.Sprintf(`gitopsctl_gitsync_state{gitsync=%q,gitsync_namespace="gitops-system",reason="Synced"} 1`, u.name))
	alerts, err := os.ReadFile("../../examples/controller/alerts.yaml")
	w.check(err)
	dashboard, err := os.ReadFile("../../examples/controller/dashboard.json")
	w.check(err)
	clitest.WantIn(t, page, regexp.MustCompile(`gitopsctl_\w+|leader_election_\w+`).FindAllString(string(alerts)+string(dashboard), -1)...)

	controller.Signal(os.Interrupt)
	result := controller.Wait()
	if result.Code != 0 {
		t.Errorf("after an interrupt: %s", result)
	}
	for line := range strings.Lines(result.Stderr) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a log line is not JSON: %s", line)
		}
	}
}

func TestDriftIsRepairedByWatching(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	commit := w.commit(map[string]string{"app/a.yaml": configMap("a", "1") + configMap("b", "1"), "control/a.yaml": configMap("control", "1")})
	w.startController()
	// With this interval only a watch can explain a repair.
	u := w.create("app", "--path", "app", "--interval", "1h")
	u.awaitSynced(commit)

	began := time.Now()
	w.tamper("a")
	w.awaitValue("a", "1")
	t.Logf("repaired in %s", time.Since(began))
	w.check(w.Client.CoreV1().ConfigMaps(w.ns).Delete(t.Context(), "b", metav1.DeleteOptions{}))
	w.awaitValue("b", "1")
	u.await("Synced", `"drift":true`)
	u.awaitEvent("DriftRepaired", "ConfigMap "+w.ns+"/a")

	// A second unit, which is not suspended, shows when a repair would have come. Its object is
	// changed after ours, and the polls outlast the second for which a repair can be put off.
	w.create("control", "--path", "control").awaitSynced(commit)
	w.cli("suspend", u.name)
	u.await("Suspended")
	w.tamper("a")
	w.awaitPolls(2)
	w.tamper("control")
	w.awaitValue("control", "1")
	clitest.WantIn(t, w.cli("status", u.name), "gitopsctl resume")
	w.wantValue("a", "tampered")
	w.cli("resume", u.name)
	w.awaitValue("a", "1")

	// A writer that never gives up is named, and can be left its field.
	for range 5 {
		w.tamper("b")
		w.awaitValue("b", "1")
	}
	u.awaitEvent("Contested", "ConfigMap "+w.ns+"/b")
	u.patch(`{"spec":{"ignore":[{"name":"b","paths":["/data/value"]}]}}`)
	u.awaitSynced(commit)
	w.tamper("b")
	w.tamper("a")
	w.awaitValue("a", "1")
	w.wantValue("b", "tampered")
}

func TestABadCommitIsOvertakenByItsFix(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.makeRoom()
	w.commit(map[string]string{"bad/web.yaml": "kind: [", "other/a.yaml": configMap("other", "1")})
	w.startController("--concurrency", "1")
	u := w.create("bad", "--path", "bad", "--timeout", "1h")
	u.await("Failed", "web.yaml")

	stuck := w.commit(map[string]string{"bad/web.yaml": deployment("never-ready") + configMap("early", "1") + inWave(configMap("late", "1"))})
	u.await("Progressing", "waiting for Deployment")
	// The wait takes no slot from other units, and does not keep drift from being repaired.
	w.create("other", "--path", "other").awaitSynced(stuck)
	w.tamper("early")
	w.awaitValue("early", "1")
	w.wantValue("late", absent)

	fix := w.commit(map[string]string{"bad/web.yaml": deployment("web:2") + configMap("early", "1") + inWave(configMap("late", "1"))})
	clitest.WantIn(t, u.awaitSynced(fix).raw, `"outcome":"Superseded"`)
	w.wantValue("late", "1")
}

func TestAnUnhealthyUnitGoesOnOnceItRecovers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	commit := w.commit(map[string]string{"app.yaml": deployment("web:1") + inWave(configMap("late", "1"))})
	w.startController()
	u := w.create("app", "--timeout", "1s", "--interval", "1h")
	u.await("Unhealthy", "unschedulable")
	clitest.WantIn(t, w.cli("status", u.name), "Deployment "+w.ns+"/web", "unschedulable")
	w.Kubectl(t, "wait", "-n", system, "gitsync/"+u.name, "--for=condition=Stalled")
	w.wantValue("late", absent)

	w.makeRoom()
	u.awaitSynced(commit)
	w.wantValue("late", "1")
}

func TestDeletingAGitSync(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	protected := strings.Replace(configMap("protected", "1"), "metadata: {", "metadata: {annotations: {argocd.argoproj.io/sync-options: Delete=false}, ", 1)
	commit := w.commit(map[string]string{"keep/a.yaml": configMap("kept", "1"), "go/a.yaml": configMap("gone", "1") + protected})
	w.startController()
	keep, remove := w.create("keep", "--path", "keep"), w.create("go", "--path", "go", "--deletion-policy", "Delete")
	keep.awaitSynced(commit)
	remove.awaitSynced(commit)

	w.Kubectl(t, "delete", "-n", system, "gitsync", keep.name, remove.name, "--timeout=2m")
	w.wantValue("kept", "1")
	w.wantValue("protected", "1")
	w.wantValue("gone", absent)
	sandboxtest.Eventually(t, "the inventory to go", func() error {
		if left := w.Kubectl(t, "get", "-n", system, "configmaps,secrets,leases", "-o", "name"); strings.Contains(left, remove.name) {
			return fmt.Errorf("there is still:\n%s", left)
		}
		return nil
	})
}

func TestDependenciesWakeOnEvents(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	commit := w.commit(map[string]string{"base/a.yaml": configMap("base", "1"), "app/a.yaml": configMap("app", "1")})
	w.startController()
	app := w.create("app", "--path", "app", "--interval", "1h", "--depends-on", w.ns+"-base")
	app.await("DependencyNotReady", "does not exist")

	base := w.create("base", "--path", "base", "--depends-on", app.name)
	base.await("InvalidSpec", "cycle")
	base.patch(`{"spec":{"dependsOn":null,"approval":"Always"}}`)
	held := base.await("Held")
	app.await("DependencyNotReady", "is not Ready")
	w.wantValue("app", absent)

	base.approve(held.Plan.ID)
	app.awaitSynced(commit)
	w.wantValue("app", "1")
}
