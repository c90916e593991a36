package sync_test

import (
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

func TestEmptySourceIsHeldUntilApproved(t *testing.T) {
	u := newUnit(t)
	u.sync(configMaps(2)...)
	u.set("# nothing")
	id := u.plan(4).ID
	u.wantText(u.run(4, "sync"), "--approve "+id)
	u.run(4, "sync", "--approve", "0123456789abcdef")
	u.wantExists("cm/c0", true)

	u.run(0, "sync", "--approve", id)
	u.wantExists("cm/c0", false)
	u.run(0, "sync", "--approve", id) // one that is not needed is ignored
}

func TestHeldDeletionsStayHeldWhileTheRestGoesAhead(t *testing.T) {
	u := newUnit(t)
	all := configMaps(20)
	u.sync(all[:10]...)
	u.set(all[6:]...)
	id := u.plan(4).ID

	u.run(4, "sync")
	u.wantExists("cm/c19", true)
	u.set(append(all[6:], configMap("unrelated", ""))...)
	if again := u.plan(4).ID; again != id {
		t.Fatalf("the id went from %s to %s", id, again)
	}
	u.set(all[7:]...)
	u.run(4, "sync", "--approve", id)
	u.wantExists("cm/c0", true)

	u.set(all[6:]...)
	u.run(0, "sync", "--approve", id)
	u.wantExists("cm/c0", false)
}

const holdRisky = `package gitopsctl.gates.risky

hold contains {"msg": "risky", "object": c.object} if {
	some c in input.changes
	c.after.data.mode == "risky"
}`

func TestApprovalWorksOnce(t *testing.T) {
	u := newUnit(t)
	policy := clitest.Files(t, map[string]string{"hold.rego": holdRisky})
	u.set(configMap("a", "mode: risky"))
	id := u.plan(4, "--policy", policy).ID
	u.run(0, "sync", "--policy", policy, "--approve", id)
	u.kubectl("delete", "cm/a")
	u.run(4, "sync", "--policy", policy, "--approve", id)
}

func TestWaitingRunLetsAnotherIn(t *testing.T) {
	u := newUnit(t)
	policy := clitest.Files(t, map[string]string{"wait.rego": `package gitopsctl.gates.window

wait contains {"msg": "not before the flag", "object": c.object} if {
	some c in input.changes
	c.object.name == "late"
	not input.cluster.labels[input.unit.name]
}`})
	u.set(configMap("early", ""), configMap("late", ""))
	waiting := u.start("sync", "--policy", policy)
	u.await("the rest has gone ahead", func() bool { return strings.Contains(waiting.Stderr(), "not before the flag") && u.exists("cm/early") })

	u.run(0, "sync", "--policy", policy, "--approve", u.plan(4, "--policy", policy).ID)
	u.kubectl("label", "ns/kube-system", "$NS=open")
	result := waiting.Wait()
	if result.Code != 0 {
		t.Fatal(result)
	}
	u.wantText(result.Stderr, "planning again")
}

func TestIDSurvivesAnUnrelatedCommitThatRestampsAHook(t *testing.T) {
	u := newUnit(t)
	policy := clitest.Files(t, map[string]string{"hold.rego": holdRisky})
	id := func(risky, unrelated string) string {
		u.set(configMap("a", "mode: risky, v: "+risky), configMap("b", "v: "+unrelated), annotated(job("after", "", "app"), "argocd.argoproj.io/hook: PostSync"))
		return u.plan(4, "--policy", policy).ID
	}
	if first, unrelated, changed := id("a", "a"), id("a", "b"), id("b", "a"); unrelated != first || changed == first {
		t.Errorf("the id went from %s to %s with an unrelated change, and to %s with a held one", first, unrelated, changed)
	}
}
