package forecast_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/updater"
)

func TestIncident1(t *testing.T) {
	t.Parallel()
	const example = "../../examples/incidents/1-pull-secret-deadlock/"
	c := sandboxtest.New(t, sandbox.Options{Nodes: 3})
	operator, err := updater.Start(t.Context(), c.Sandbox, updater.Options{Version: "4.6.62", DegradeAfter: time.Second})
	if err != nil {
		t.Fatal(err)
	}
	defer operator.Stop()
	unit := func(command, folder string, more ...string) []string {
		return append([]string{command, example + folder, "--name", "search"}, more...)
	}
	pool := []string{"machineconfigpool", "worker", "-o", "jsonpath={.status.updatedMachineCount} updated, {.status.degradedMachineCount} degraded"}
	secret := func() string {
		return c.Kubectl(t, "get", "secret", "pull-secret", "-n", "openshift-config", "-o", "jsonpath={.data}")
	}
	c.Kubectl(t, "cordon", "node-2", "node-3")
	run(t, c.Kubeconfig, 0, unit("sync", "before")...)
	c.Kubectl(t, "uncordon", "node-2", "node-3")

	t.Log("While the old credential works, only the assumption shows the deadlock.")
	wantVerdict(t, runJSON[plan.Plan](t, c.Kubeconfig, exitHeld, unit("plan", "rotation")...).Forecast, plan.ForecastSafe)
	assumed := runJSON[plan.Plan](t, c.Kubeconfig, exitHeld, unit("plan", "rotation", "--assume-revoked")...).Forecast
	wantVerdict(t, assumed, plan.ForecastBlocked)
	clitest.WantIn(t, assumed.Blockers[0].Fix, "Keep the old credential valid", "update node-2 first", "config.json")

	t.Log("Once a pod fails to pull, that is evidence enough, and the sync changes nothing.")
	if err := operator.Revoke(t.Context(), "registry.example.com"); err != nil {
		t.Fatal(err)
	}
	c.Kubectl(t, "delete", "pod", "search-1", "--wait=false")
	await(t, c, "ImagePullBackOff", "pod", "search-1")
	old := secret()
	foreseen := runJSON[plan.Plan](t, c.Kubeconfig, exitHeld, unit("plan", "rotation")...).Forecast
	wantVerdict(t, foreseen, plan.ForecastBlocked)
	clitest.WantIn(t, foreseen.Blockers[0].Message, "draining node-1 must evict Pod default/search-0", "PodDisruptionBudget default/search",
		"cannot pull registry.example.com/search:8.1", "with the old credential, as Pod default/search-1 shows")
	clitest.WantIn(t, foreseen.Blockers[0].Fix, "minAvailable: 0")
	clitest.WantIn(t, run(t, c.Kubeconfig, exitHeld, unit("sync", "rotation")...).Stdout, "Reboots 3 nodes, one at a time; stuck at node-1")
	if secret() != old {
		t.Fatal("a held sync changed the pull secret")
	}

	t.Log("kubectl goes ahead, and the pool sticks where the forecast said.")
	c.Kubectl(t, "apply", "--server-side", "--force-conflicts", "-f", example+"rotation/pull-secret.yaml")
	await(t, c, "0 updated, 1 degraded", pool...)
	stuck := runJSON[[]plan.ObjectHealth](t, c.Kubeconfig, exitUnhealthy, "health", "machineconfigpool/worker")[0]
	clitest.WantIn(t, stuck.Status+": "+stuck.Message, "Degraded: ", "node-1", "search-0")
	c.Kubectl(t, "patch", "secret", "pull-secret", "-n", "openshift-config", "-p", `{"data":`+old+`}`)
	await(t, c, "3 updated, 0 degraded", pool...)

	t.Log("With the suggested fix, the rotation goes past the unhealthy workload and repairs it.")
	fixed := runJSON[plan.Plan](t, c.Kubeconfig, exitHeld, unit("plan", "fixed")...)
	if len(fixed.Forecast.Blockers) > 0 {
		t.Fatalf("still blocked: %+v", fixed.Forecast.Blockers)
	}
	run(t, c.Kubeconfig, 0, unit("sync", "fixed", "--approve", fixed.ID)...)
	if got := strings.Join(operator.Rebooted(), " "); got != "node-1 node-2 node-3" {
		t.Errorf("the sync ended with %q rebooted", got)
	}
	await(t, c, "2/2", "statefulset", "search")
}
