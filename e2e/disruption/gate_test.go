package disruption_test

import (
	"fmt"
	"sync"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

func TestACommitThatLoosensABudgetAndRebootsIsSafe(t *testing.T) {
	o := start(t, slowToRender)
	o.runWeb(t)
	o.run(t, 0, "sync", files(t, budget(o.unit, 0)))
	config := kernelArgument(o.unit, "worker", "a")
	if p := o.plan(t, exitHeld, files(t, config, budget(o.unit, 0))); p.Forecast.Verdict != plan.ForecastBlocked {
		t.Errorf("with the tight budget: %+v", p.Forecast)
	}

	commit := files(t, config, budget(o.unit, 1))
	p := o.plan(t, exitHeld, commit)
	steps := map[string]int{}
	for _, change := range p.Changes {
		steps[change.Object.Kind] = change.Step
	}
	if p.Forecast.Verdict != plan.ForecastSafe || steps["PodDisruptionBudget"] != 1 || steps["MachineConfig"] != 2 {
		t.Fatalf("want safe, with the budget first; got %v, %+v", steps, p.Forecast)
	}
	result := o.run(t, 0, "sync", commit, "--approve", p.ID)
	o.wantRebooted(t, workers...)
	clitest.WantIn(t, result.Output(), `kubectl patch machineconfigpool worker --type merge -p '{"spec":{"paused":true}}'`, "2 of 2 nodes updated")
}

func TestAnApprovalLapsesWhenTheForecastTurnsBlocked(t *testing.T) {
	o := start(t, slowToRender)
	o.runWeb(t)
	commit := files(t, kernelArgument(o.unit, "worker", "b"), "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: first, namespace: "+o.unit+"}")
	id := o.plan(t, exitHeld, commit).ID

	// Someone adds a budget while the sync is making its first change.
	var once sync.Once
	proxy := o.Proxy(t)
	proxy.Intercept(func(request sandbox.Request) sandbox.Fault {
		if request.IsWrite() && request.Name == "first" {
			once.Do(func() {
				none := intstr.FromInt32(0)
				if _, err := o.Client.PolicyV1().PodDisruptionBudgets(o.unit).Create(t.Context(), &policyv1.PodDisruptionBudget{
					ObjectMeta: metav1.ObjectMeta{Name: "web"},
					Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: &none, Selector: &metav1.LabelSelector{}},
				}, metav1.CreateOptions{}); err != nil {
					t.Error(err)
				}
			})
		}
		return nil
	})
	result := run(t, proxy.Kubeconfig, exitHeld, "sync", commit, "--name", o.unit, "--approve", id)
	clitest.WantIn(t, result.Output(), "lapsed", "PodDisruptionBudget")
	if o.exists(t, "machineconfig", o.unit) || !o.exists(t, "configmap", "first", "-n", o.unit) {
		t.Errorf("want the ConfigMap written and the MachineConfig not: %s", result)
	}
}

func TestAPauseDefersTheHoldToTheUnpause(t *testing.T) {
	o := start(t, slowToRender)
	t.Cleanup(func() {
		o.Kubectl(t, "label", "machineconfigpool/worker", "gitopsctl.io/name-", "gitopsctl.io/namespace-")
	})
	commit := func(paused bool) string {
		return files(t, kernelArgument(o.unit, "worker", "c"), fmt.Sprintf(`apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata: {name: worker}
spec: {paused: %t}`, paused))
	}
	p := o.plan(t, 0, commit(true))
	if len(p.Changes) != 2 || p.Changes[0].Object.Kind != "MachineConfigPool" || p.Changes[1].Step != 2 {
		t.Fatalf("want the pause first: %+v", p.Changes)
	}
	o.run(t, 0, "sync", commit(true))
	o.Kubectl(t, "wait", "machineconfigpool/worker", "--for=condition=Updated=False", "--timeout=2m")
	o.wantRebooted(t)

	o.run(t, 0, "sync", commit(false), "--approve", o.plan(t, exitHeld, commit(false)).ID)
	o.wantRebooted(t, workers...)
}
