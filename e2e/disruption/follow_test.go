package disruption_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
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
	clitest.WantIn(t, result.Output(), "MachineConfigPool worker", "Degraded", node, ownWords)
	clitest.WantIn(t, o.run(t, exitUnhealthy, "sync", stuck, "--timeout", "1h").Output(), "MachineConfigPool worker", "Degraded", node)
	clitest.WantIn(t, o.run(t, exitUnhealthy, "health").Output(), "MachineConfigPool worker", "Degraded")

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

func mastersThenWorkers(t *testing.T, name string) string {
	later := strings.Replace(kernelArgument(name+"-worker", "worker", "f"), "  labels:", "  annotations: {argocd.argoproj.io/sync-wave: \"1\"}\n  labels:", 1)
	return files(t, kernelArgument(name+"-master", "master", "f"), later)
}

func TestARolloutOutlastsTheRunThatStartedIt(t *testing.T) {
	o := start(t, updater.Options{Version: "4.18.5"})
	commit := mastersThenWorkers(t, o.unit)
	sync := func(code int, timeout string) clitest.Result {
		return o.run(t, code, "sync", commit, "--approve", o.plan(t, exitHeld, commit).ID, "--timeout", timeout)
	}
	// A cordoned master keeps its pool from starting.
	o.Kubectl(t, "cordon", "master-1")
	sync(exitUnhealthy, "1s")
	if result := sync(exitUnhealthy, "1s"); o.exists(t, "machineconfig", o.unit+"-worker") {
		t.Fatalf("the later wave went ahead of the masters: %s", result)
	}
	o.Kubectl(t, "uncordon", "master-1")
	sync(0, "2m")
	if got := o.Rebooted(); !slices.Equal(got, everyNode) {
		t.Errorf("rebooted %v, want %v", got, everyNode)
	}

	proxy := o.Proxy(t)
	run(t, proxy.Kubeconfig, 0, "sync", commit, "--name", o.unit)
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("once the pools have finished, a sync still writes: %v", writes)
	}
}

func TestTheNextRunFollowsADeletion(t *testing.T) {
	o := start(t, slowToRender)
	kept := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: kept, namespace: " + o.unit + "}"
	with, without := files(t, kept, kernelArgument(o.unit, "master", "h")), files(t, kept)
	o.run(t, 0, "sync", with, "--approve", o.plan(t, exitHeld, with).ID)
	o.run(t, 0, "sync", without, "--approve", o.plan(t, exitHeld, without).ID, "--wait=false")
	o.run(t, 0, "sync", without)
	o.wantRebooted(t, "master-1", "master-1")
}

func TestALaterWaveWaitsForThePoolBeforeIt(t *testing.T) {
	o := start(t, slowToRender)
	commit := mastersThenWorkers(t, o.unit)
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
	clitest.WantIn(t, result.Output(), "MachineConfigPool worker", "waiting for the machine-config operator")
}

func TestADeletedPoolIsNotWaitedFor(t *testing.T) {
	o := start(t, updater.Options{Version: "4.18.5", RenderDelay: time.Hour})
	t.Cleanup(func() { o.Kubectl(t, "delete", "machineconfig", o.unit) })
	commit := files(t, kernelArgument(o.unit, "worker", "i"))
	o.run(t, 0, "sync", commit, "--approve", o.plan(t, exitHeld, commit).ID, "--wait=false")
	o.Kubectl(t, "delete", "machineconfigpool", "worker")
	clitest.WantIn(t, o.run(t, 0, "health").Output(), "MachineConfigPool worker", "has been deleted")
	o.run(t, 0, "sync", commit)
}

func TestARolloutIsRememberedAfterAKillJustAfterItsWrite(t *testing.T) {
	o := start(t, updater.Options{Version: "4.18.5"})
	commit, proxy, written := mastersThenWorkers(t, o.unit), o.Proxy(t), make(chan struct{})
	// A cordoned master keeps its pool from starting.
	o.Kubectl(t, "cordon", "master-1")
	id := o.plan(t, exitHeld, commit).ID
	proxy.Intercept(func(r sandbox.Request) sandbox.Fault {
		if r.Resource != "machineconfigs" || !r.IsWrite() {
			return nil
		}
		return func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
			server.ServeHTTP(httptest.NewRecorder(), r)
			close(written)
			<-r.Context().Done()
		}
	})
	first := clitest.Start(t, proxy.Kubeconfig, "sync", commit, "--name", o.unit, "--approve", id)
	select {
	case <-written:
	case <-first.Done():
		t.Fatalf("the sync wrote no MachineConfig: %s", first.Wait())
	}
	first.Kill()
	first.Wait()
	o.Kubectl(t, "delete", "lease", "-n", "gitops-system", "gitopsctl-unit-"+o.unit)

	next := o.plan(t, exitHeld, commit).ID
	if result := o.run(t, exitUnhealthy, "sync", commit, "--approve", next, "--timeout", "1s"); o.exists(t, "machineconfig", o.unit+"-worker") {
		t.Errorf("the later wave went ahead of the masters: %s", result)
	}
	o.Kubectl(t, "uncordon", "master-1")
	o.run(t, 0, "sync", commit, "--approve", o.plan(t, exitHeld, commit).ID, "--timeout", "2m")
}

func TestAFailedReadJustBeforeTheWriteDoesNotLoseTheRollout(t *testing.T) {
	o := start(t, slowToRender)
	commit, proxy := mastersThenWorkers(t, o.unit), o.Proxy(t)
	var locked, failed atomic.Bool
	proxy.Intercept(func(r sandbox.Request) sandbox.Fault {
		if r.Resource == "leases" {
			locked.Store(true)
		}
		if r.Resource == "machineconfigpools" && locked.Load() && !failed.Swap(true) {
			return sandbox.Refuse(http.StatusInternalServerError)
		}
		return nil
	})
	result := run(t, proxy.Kubeconfig, 0, "sync", commit, "--name", o.unit, "--approve", o.plan(t, exitHeld, commit).ID, "--timeout", "2m")
	clitest.WantIn(t, result.Output(), "following MachineConfigPool master")
	if got := o.Rebooted(); !failed.Load() || !slices.Equal(got, everyNode) {
		t.Errorf("rebooted %v, want %v; a read has failed: %t", got, everyNode, failed.Load())
	}
}
