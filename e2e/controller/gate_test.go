package controller_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/updater"
)

const kernelArgument = `
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: 99-tuning, labels: {machineconfiguration.openshift.io/role: worker}}
spec: {kernelArguments: [nosmt]}
`

const pinnedPod = `
apiVersion: v1
kind: Pod
metadata: {name: ledger, labels: {app: ledger}}
spec: {nodeName: node-2, containers: [{name: app, image: "registry.example.com/ledger:1"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ledger}
spec: {minAvailable: 1, selector: {matchLabels: {app: ledger}}}
`

// This drains the shared nodes, so it runs alone.
func TestAHeldRebootIsApproved(t *testing.T) {
	w := newWorld(t)
	nodes, err := updater.Start(t.Context(), w.Sandbox, updater.Options{Version: "4.16.0", DegradeAfter: 3 * time.Second})
	w.check(err)
	t.Cleanup(nodes.Stop)
	elsewhere := w.Namespace(t)
	w.Apply(t, pinnedPod, "-n", elsewhere)
	w.Kubectl(t, "wait", "-n", elsewhere, "pdb/ledger", "--for=jsonpath={.status.currentHealthy}=1", "--timeout=2m")
	w.commit(map[string]string{"nodes/tuning.yaml": kernelArgument, "app/a.yaml": configMap("a", "1")})
	w.startController()

	// A tenant learns that the rollout would stick, and nothing of the namespace that is the cause.
	w.Kubectl(t, "create", "clusterrole", w.ns, "--verb=*", "--resource=machineconfigs.machineconfiguration.openshift.io")
	w.Kubectl(t, "create", "clusterrolebinding", w.ns, "--clusterrole", w.ns, "--serviceaccount", w.ns+":default")
	tenant := w.createTenant("nodes", "--path", "nodes")
	if seen := tenant.await("Held", `"blocked"`).raw; strings.Contains(seen, elsewhere) || strings.Contains(seen, "ledger") {
		t.Errorf("a tenant is shown another namespace: %s", seen)
	}
	w.Kubectl(t, "delete", "-n", w.ns, "gitsync", tenant.name)

	u := w.create("all")
	held := u.await("Held", "ledger")
	if f := held.Plan.Forecast; f.Verdict != plan.ForecastBlocked || len(f.Nodes) != 3 || f.Nodes[0].Action != plan.NodeReboot {
		t.Errorf("the forecast is %+v", f)
	}
	w.wantValue("a", "1")
	clitest.WantIn(t, w.cli("status", u.name), "Reboots 3 nodes", "gitopsctl approve "+u.String()+" "+held.Plan.ID)
	w.refused(w.Kubeconfig, "is now "+held.Plan.ID, "approve", u.name, "0123456789ab", "--reason", "stale")
	whatToType := "\n  gitopsctl approve " + u.String() + " " + held.Plan.ID + " --reason "
	w.refused(w.Kubeconfig, whatToType, "approve", u.name)
	w.refused(w.Kubeconfig, whatToType, "approve", u.name, held.Plan.ID)
	// The command line is not locked out of a held unit, and meets the same hold.
	if result := clitest.Run(t, w.Kubeconfig, "sync", w.git.URL, "--name", u.name, "--timeout", "30s"); result.Code != 4 {
		t.Errorf("sync of a held unit: %s", result)
	}
	if rebooted := nodes.Rebooted(); len(rebooted) > 0 {
		t.Fatalf("%v rebooted with no approval", rebooted)
	}

	// Approved in spite of the forecast, the pool sticks. A later commit does not hide that.
	u.approve(held.Plan.ID)
	u.await("Unhealthy", "MachineConfigPool worker", "Degraded")
	// The commit might be the repair, so its sync gives the pool the whole timeout.
	u.patch(`{"spec":{"timeout":"2s"}}`)
	commit := w.commit(map[string]string{"app/a.yaml": configMap("a", "2")})
	u.await("Unhealthy", "MachineConfigPool worker", commit)

	w.Kubectl(t, "delete", "-n", elsewhere, "pdb", "ledger")
	clitest.WantIn(t, u.awaitSynced(commit).raw, `"approvedBy":"admin"`)
	if rebooted := nodes.Rebooted(); len(rebooted) != 3 {
		t.Errorf("synced, with only %v rebooted", rebooted)
	}
	u.awaitEvent("Approved", "approved by admin: tested")
}

func approval(u unit, name, id, approver string, expires time.Time) string {
	return fmt.Sprintf(`
apiVersion: gitopsctl.io/v1alpha1
kind: Approval
metadata: {name: %s, namespace: %s}
spec: {gitSync: %s, plan: %q, approver: %q, reason: tested, expiresAt: %q}
`, u.name+"-"+name, u.namespace, u.name, id, approver, expires.Format(time.RFC3339))
}

func TestManualModeAndTheRulesOfApprovals(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	commit := w.commit(map[string]string{"a.yaml": configMap("a", "1")})
	w.startController()
	u := w.create("manual", "--approval", "Always")
	id := u.await("Held", "spec.approval is Always").Plan.ID

	later := time.Now().Add(time.Hour)
	w.Apply(t, approval(u, "expired", id, "admin", time.Now().Add(-time.Minute)))
	w.Apply(t, approval(u, "other-plan", "0123456789ab", "admin", later))
	if _, err := w.TryKubectl(t, approval(u, "misnamed", id, "someone-else", later), "create", "-f", "-"); !strings.Contains(fmt.Sprint(err), "spec.approver must be") {
		t.Errorf("an Approval in another's name: %v", err)
	}
	if _, err := w.TryKubectl(t, approval(u, "expired", id, "admin", later), "apply", "--server-side", "-f", "-"); !strings.Contains(fmt.Sprint(err), "cannot be edited") {
		t.Errorf("extending an Approval: %v", err)
	}
	w.Kubectl(t, "create", "rolebinding", w.ns, "-n", system, "--clusterrole=gitopsctl-editor", "--serviceaccount", w.ns+":default")
	editor, _ := w.As(t, w.ns, "default")
	w.refused(editor, "gitopsctl-approver", "approve", u.name, id, "--reason", "mine")
	w.awaitPolls(2)
	w.wantValue("a", absent)

	w.Kubectl(t, "create", "rolebinding", w.ns+"-approver", "-n", system, "--clusterrole=gitopsctl-approver", "--serviceaccount", w.ns+":default")
	if result := clitest.Run(t, editor, "approve", u.name, id, "--reason", "mine"); result.Code != 0 {
		t.Fatal(result)
	}
	clitest.WantIn(t, u.awaitSynced(commit).raw, "system:serviceaccount:"+w.ns+":default")

	// Drift goes through the gate, and the same plan a second time needs a second approval.
	w.tamper("a")
	id = u.await("Held").Plan.ID
	u.approve(id)
	w.awaitValue("a", "1")
	u.awaitSynced(commit)
	w.tamper("a")
	id = u.await("Held").Plan.ID
	if used := w.Kubectl(t, "get", "approvals", "-n", system, "-o", `jsonpath={.items[?(@.status.revision=="`+commit+`")].spec.gitSync}`); strings.Count(used, u.name) != 2 {
		t.Errorf("want two used Approvals, got those of %q", used)
	}

	w.commit(map[string]string{"approval.yaml": approval(u, "from-git", id, "system:serviceaccount:gitops-system:gitops-admin", later)})
	u.await("Failed", "an Approval is never applied from git")
	w.wantValue("a", "tampered")
}

// rule is a policy about one namespace's ConfigMaps with one value.
func (w *world) rule(level, value string) string {
	return fmt.Sprintf(`package gitopsctl.gates.%s_%s

%[2]s contains {"msg": "%[3]s meets a %[2]s", "object": change.object} if {
	some change in input.changes
	change.object.namespace == %[4]q
	change.after.data.value == %[3]q
}
`, strings.ReplaceAll(w.ns, "-", "_"), level, value, w.ns)
}

// A policy ConfigMap reaches every controller, so this runs alone.
func TestACommitCannotSwitchOffItsOwnGate(t *testing.T) {
	w := newWorld(t)
	policy := func(value string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: $NS, namespace: gitops-system, labels: {gitopsctl.io/policy: 'true'}}\n"+
			"data: {rule.rego: %q}\n", w.rule("deny", value))
	}
	commit := w.commit(map[string]string{"policy/map.yaml": policy("bad"), "app/a.yaml": configMap("a", "1")})
	controller := w.startController()
	policies, app := w.create("policies", "--path", "policy"), w.create("app", "--path", "app")
	policies.approve(policies.await("Held", "own gate").Plan.ID)
	policies.awaitSynced(commit)
	w.awaitLog(controller, `"policies loaded","places":1`)

	commit = w.commit(map[string]string{"policy/map.yaml": policy("worse"), "app/a.yaml": configMap("a", "bad")})
	denied := app.await("Denied", "bad meets a deny")
	w.refused(w.Kubeconfig, "denied", "approve", app.name, denied.Plan.ID, "--reason", "please")
	held := policies.await("Held", "own gate", commit)
	w.wantValue("a", "1")

	policies.approve(held.Plan.ID)
	app.awaitSynced(commit)
	w.wantValue("a", "bad")
}

func TestPoliciesFromAFolderAndARepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	folder := clitest.Files(t, map[string]string{"rule.rego": w.rule("wait", "early")})
	repository := gittest.New(t, map[string]string{"prod/rule.rego": w.rule("hold", "risky")})
	url := repository.ServeHTTP(t, gittest.Access{}).URL
	commit := w.commit(map[string]string{"a.yaml": configMap("a", "risky")})
	controller := w.startController("--policy", folder, "--policy-url", url, "--policy-path", "prod", "--policy-interval", "1s")
	u := w.create("app")
	u.await("Held", "risky meets a hold")
	repository.Commit(t, map[string]string{"prod/rule.rego": w.rule("hold", "nothing")})
	u.awaitSynced(commit)
	w.create("own-gate", "--url", url).await("InvalidSpec", "holds the controller's policies")

	// A person can release a wait that is under way.
	commit = w.commit(map[string]string{"a.yaml": configMap("a", "early")})
	u.approve(u.await("Waiting", "early meets a wait").Plan.ID)
	u.awaitSynced(commit)

	// Policies that do not load let nothing through by itself.
	clitest.WriteFiles(t, folder, map[string]string{"rule.rego": "package gitopsctl.gates.broken\ndeny contains"})
	w.awaitLog(controller, "rule.rego")
	commit = w.commit(map[string]string{"a.yaml": configMap("a", "2")})
	u.await("Held", "policies do not load")
	clitest.WriteFiles(t, folder, map[string]string{"rule.rego": w.rule("wait", "early")})
	u.awaitSynced(commit)
}

func TestAWaitThatArisesMidSyncCanBeApprovedAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	rule := strings.Replace(w.rule("wait", "late"), "some change", "input.step > 0\n\tsome change", 1)
	commit := w.commit(map[string]string{"a.yaml": configMap("a", "1") + inWave(configMap("b", "late"))})
	w.startController("--policy", clitest.Files(t, map[string]string{"rule.rego": rule}))
	u := w.create("app", "--timeout", "1h")
	id := u.await("Waiting", "late meets a wait").Plan.ID
	w.wantValue("b", absent)
	u.approve(id)
	u.awaitSynced(commit)
	w.wantValue("b", "late")
}
