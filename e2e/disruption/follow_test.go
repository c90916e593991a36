package disruption_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/updater"
)

func TestAStuckPoolIsDegradedAndItsRepairGoesThrough(t *testing.T) {
	o := start(t, updater.Options{Version: "4.18.5", DegradeAfter: 500 * time.Millisecond})
	o.runWeb(t)
	stuck := files(t, kernelArgument(o.unit, "worker", "d"), budget(o.unit, 0))
	p := o.plan(t, exitHeld, stuck)
	if p.Forecast.Verdict != plan.ForecastBlocked {
		t.Fatalf("got %+v", p.Forecast)
	}
	// An hour is far more than the test has: the sync must end because the pool has failed.
	result := o.run(t, exitUnhealthy, "sync", stuck, "--approve", p.ID, "--timeout", "1h")
	node := p.Forecast.Blockers[0].Node
	ownWords := o.Kubectl(t, "get", "node", node, "-o", `jsonpath={.metadata.annotations.machineconfiguration\.openshift\.io/reason}`)
	if ownWords == "" {
		t.Fatalf("%s is not the node that is stuck: %s", node, result)
	}
	wantText(t, result, "MachineConfigPool worker", "Degraded", node, ownWords)

	// The stuck drain resumes as soon as the budget allows, so this one leaves room for a pod that is still starting.
	repair := files(t, kernelArgument(o.unit, "worker", "e"), budget(o.unit, 2))
	if p = o.plan(t, exitHeld, repair); len(p.Forecast.Blockers) > 0 || p.Forecast.Nodes[0].Name != node {
		t.Fatalf("want no blocker, from %s on; got %+v", node, p.Forecast)
	}
	o.run(t, 0, "sync", repair, "--approve", p.ID)
	if err := o.rebooted(t, slices.Sorted(slices.Values(o.Rebooted()))); err != nil {
		t.Error(err)
	}
}

func TestALaterWaveWaitsForThePoolBeforeIt(t *testing.T) {
	o := start(t, slowToRender)
	later := strings.Replace(kernelArgument(o.unit+"-worker", "worker", "f"), "  labels:", "  annotations: {argocd.argoproj.io/sync-wave: \"1\"}\n  labels:", 1)
	commit := files(t, kernelArgument(o.unit+"-master", "master", "f"), later)
	o.run(t, 0, "sync", commit, "--approve", o.plan(t, exitHeld, commit).ID, "--timeout", "2m")
	if got := o.Rebooted(); !slices.Equal(got, everyNode) {
		t.Errorf("rebooted %v, want %v", got, everyNode)
	}
}

func TestAPoolThatNeverStartsHasNotFinished(t *testing.T) {
	o := start(t, updater.Options{Version: "4.18.5", RenderDelay: time.Hour})
	t.Cleanup(func() { o.Kubectl(t, "delete", "machineconfig", o.unit) })
	commit := files(t, kernelArgument(o.unit, "worker", "g"))
	result := o.run(t, exitUnhealthy, "sync", commit, "--approve", o.plan(t, exitHeld, commit).ID, "--timeout", "2s")
	wantText(t, result, "MachineConfigPool worker", "waiting for the machine-config operator")
}
