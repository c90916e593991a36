package disruption_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/updater"
)

// rebootingHook is a MachineConfig that is a hook, with a delete policy.
func rebootingHook(name, role, argument, policy string) string {
	annotations := "  annotations: {argocd.argoproj.io/hook: Sync, argocd.argoproj.io/hook-delete-policy: " + policy + "}\n"
	return strings.Replace(kernelArgument(name, role, argument), "  labels:", annotations+"  labels:", 1)
}

func TestAStuckPoolDoesNotMakeItsHookFail(t *testing.T) {
	o := start(t, updater.Options{Version: "4.18.5", DegradeAfter: 500 * time.Millisecond})
	o.runWeb(t)
	stuck := files(t, rebootingHook(o.unit, "worker", "j", "HookFailed"), budget(o.unit, 0))
	o.run(t, exitUnhealthy, "sync", stuck, "--approve", o.plan(t, exitHeld, stuck).ID, "--timeout", "1h")
	o.run(t, exitUnhealthy, "sync", stuck, "--timeout", "1h")
	if !o.exists(t, "machineconfig", o.unit) {
		t.Error("the hook was deleted, which would reboot the nodes again")
	}
	o.Kubectl(t, "delete", "poddisruptionbudget", "web", "-n", o.unit)
	sandboxtest.Eventually(t, "the rollout to finish, for the next test", func() error { return o.rebooted(t, workers) })
}

func TestAHookDoesNotRunAgainAfterALaterSyncSawItsPoolFinish(t *testing.T) {
	o := start(t, slowToRender)
	commit := files(t, rebootingHook(o.unit, "master", "k", "HookSucceeded"))
	held := o.plan(t, exitHeld, commit)
	if !slices.ContainsFunc(held.Findings, func(f plan.Finding) bool { return strings.Contains(f.Message, "may disrupt them again") }) {
		t.Errorf("the approver is not told of the second reboot: %+v", held.Findings)
	}
	o.run(t, 0, "sync", commit, "--approve", held.ID, "--wait=false")
	o.run(t, 0, "sync", commit, "--timeout", "2m")
	if o.exists(t, "machineconfig", o.unit) {
		t.Error("the hook has succeeded, and should have been deleted")
	}
	if p := o.plan(t, 0, commit); len(p.Changes) > 0 {
		t.Errorf("the hook would run again: %+v", p.Changes)
	}
	sandboxtest.Eventually(t, "the deletion to roll out, for the next test", func() error { return o.rebooted(t, []string{"master-1", "master-1"}) })
}
