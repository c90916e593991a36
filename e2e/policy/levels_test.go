package policy_test

import (
	"fmt"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

func onB(level string) files {
	return files{
		"manifests/all.yaml": configMaps("a", "b"),
		"policy/g.rego":      gate(level + ` contains {"msg": "not b", "object": c.object} if { some c in input.changes; c.object.name == "b" }`),
	}
}

func TestDenyStopsEverythingAndCannotBeApproved(t *testing.T) {
	t.Parallel()
	u := newUnit(t, onB("deny"))
	p := u.plan(3, "-p", "policy", "--explain")
	want := plan.Finding{
		Policy: "gates.g", Level: plan.Deny, Message: "not b", Origin: "all.yaml:4", Rule: "policy/g.rego:3",
		Object: plan.Ref{Kind: "ConfigMap", Namespace: u.namespace, Name: "b"},
	}
	if len(p.Findings) != 1 || p.Findings[0] != want {
		t.Errorf("findings are %+v, want %+v", p.Findings, want)
	}
	clitest.WantIn(t, u.run(3, "sync", "-p", "policy", "--approve", p.ID).Output(), "not b")
	u.wantLive("configmaps")
}

func TestHoldStopsWhatItNamesUntilApproved(t *testing.T) {
	t.Parallel()
	u := newUnit(t, onB("hold"))
	id := u.plan(4, "-p", "policy").ID
	clitest.WantIn(t, u.run(4, "sync", "-p", "policy", "--approve", "0123456789abcdef").Output(), "not b", id)
	u.wantLive("configmaps", "a")
	u.run(0, "sync", "-p", "policy", "--approve", id)
	u.wantLive("configmaps", "a", "b")
}

func TestWarnStopsNothing(t *testing.T) {
	t.Parallel()
	u := newUnit(t, onB("warn"))
	clitest.WantIn(t, u.run(0, "sync", "-p", "policy").Output(), "not b")
	u.wantLive("configmaps", "a", "b")
}

func TestAnExceptionShowsInThePlan(t *testing.T) {
	t.Parallel()
	u := newUnit(t, onB("deny"))
	u.write(files{"prod.yaml": "gitopsctl: {settings: {exceptions: [{policy: gates.g, object: {name: b}, reason: agreed with security}]}}"})
	clitest.WantIn(t, u.run(0, "plan", "-p", "policy", "-d", "prod.yaml").Output(), "not b", "agreed with security")
}

func TestWaitIsRetriedOnFreshClusterFacts(t *testing.T) {
	t.Parallel()
	u := newUnit(t, files{"manifests/all.yaml": configMaps("a")})
	u.write(files{"policy/g.rego": gate(fmt.Sprintf(`wait contains "no go-ahead yet" if not go_ahead
go_ahead if input.cluster.nodes[_].labels[%q]`, u.namespace))})

	clitest.WantIn(t, u.run(4, "sync", "-p", "policy", "--timeout", "1s").Output(), "no go-ahead yet")
	sync := u.start("sync", "-p", "policy")
	awaitText(t, sync, "no go-ahead yet")
	u.wantLive("configmaps")
	u.kubectl("label", "node", "node-2", u.namespace+"=yes")
	clitest.Want(t, sync.Wait(), 0)
	u.wantLive("configmaps", "a")
}

func TestGatesRunAgainBeforeEachStep(t *testing.T) {
	t.Parallel()
	u := newUnit(t, files{
		"manifests/all.yaml": configMaps("a", "b"),
		"policy/g.rego": gate(`order contains {"before": {"kind": "ConfigMap", "name": "a"}, "after": {"kind": "ConfigMap", "name": "b"}}
hold contains sprintf("before step %d, %s is done and %s", [input.step, change.object.name, health.status]) if {
	some change in input.changes
	change.done
	some health in input.health
	health.object == change.object
}`),
	})
	u.plan(0, "-p", "policy")
	clitest.WantIn(t, u.run(4, "sync", "-p", "policy").Output(), "before step 2, a is done and Healthy")
	u.wantLive("configmaps", "a")
}

func TestConftestPolicyStopsASync(t *testing.T) {
	t.Parallel()
	u := newUnit(t, files{
		"manifests/all.yaml": configMaps("a"),
		"policy/old.rego":    "package main\n\ndeny[msg] {\n  not input.metadata.labels.team\n  msg = sprintf(\"%s in %s has no team\", [input.metadata.name, data.conftest.file.name])\n}\n",
	})
	clitest.WantIn(t, u.run(3, "sync", "-p", "policy").Output(), "a in all.yaml has no team")
	u.wantLive("configmaps")
}
