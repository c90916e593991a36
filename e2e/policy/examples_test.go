package policy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/updater"
)

const examples = "../../examples/policies"

func newExample(t *testing.T, cluster *sandboxtest.Cluster, name string) *unit {
	t.Helper()
	u := newUnitIn(t, cluster, nil)
	if err := os.CopyFS(u.dir, os.DirFS(filepath.Join(examples, name))); err != nil {
		t.Fatal(err)
	}
	return u
}

func (u *unit) replace(file, old, with string) {
	u.t.Helper()
	text, err := os.ReadFile(filepath.Join(u.dir, file))
	if err != nil || !strings.Contains(string(text), old) {
		u.t.Fatalf("%s lacks %q: %v", file, old, err)
	}
	u.write(files{file: strings.Replace(string(text), old, with, 1)})
}

func TestExamplesPassTheirOwnTests(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob(examples + "/*/policy")
	if err != nil || len(folders) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, folder := range folders {
		clitest.Want(t, clitest.Run(t, "", "policy", "test", folder, "--coverage", "--threshold", "100"), 0)
	}
}

func TestMaintenanceWindowExample(t *testing.T) {
	t.Parallel()
	u := newExample(t, sandboxtest.Shared(t), "maintenance-window")
	const data = "policy/data.yaml"
	closed := time.Now().AddDate(0, 0, 3).Weekday().String()
	u.replace(data, "[Saturday]", "["+closed+"]")
	clitest.WantIn(t, u.run(4, "sync", "-p", "policy", "--timeout", "1s").Output(), "waiting for a maintenance window: "+closed)

	u.replace(data, closed+`], start: "22:00", end: "04:00"`,
		`Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday], start: "00:00", end: "24:00"`)
	u.replace(data, "2030-11-25", "2000-01-01")
	u.replace(data, "2030-12-03", "2200-01-01")
	clitest.WantIn(t, u.run(4, "sync", "-p", "policy", "--timeout", "1s").Output(), "frozen for the winter sale")
	u.wantLive("configmaps")

	u.replace(data, "2200-01-01", "2000-01-02")
	u.run(0, "sync", "-p", "policy")
	u.wantLive("configmaps", "prices")
}

func TestMigrationsFirstExample(t *testing.T) {
	t.Parallel()
	u := newExample(t, sandboxtest.Shared(t), "migrations-first")
	u.replace("manifests/shop.yaml", "shop-migrate", "job-fails")
	// The second sync finds the Job unchanged, and must still wait for it.
	for range 2 {
		u.run(5, "sync", "-p", "policy")
		u.wantLive("deployments")
	}
	u.run(5, "sync")
	u.wantLive("deployments", "web")

	mended := newExample(t, u.cluster, "migrations-first")
	mended.run(0, "sync", "-p", "policy")
	mended.wantLive("deployments", "web")
}

func TestNodeAgentExample(t *testing.T) {
	t.Parallel()
	// A cluster of its own, since the forecast would see the other tests' pods.
	cluster := sandboxtest.New(t, sandbox.Options{Nodes: 2})
	u := newExample(t, cluster, "node-agent")
	u.plan(0)
	p := u.plan(4, "-p", "policy")
	if nodes := p.Forecast.Nodes; len(nodes) != 2 || nodes[1].Action != plan.NodeReboot || nodes[1].Batch != 2 {
		t.Errorf("the forecast is %+v; want two reboots, one at a time", p.Forecast)
	}
	clitest.WantIn(t, u.run(4, "sync", "-p", "policy").Output(), "builtin.node_disruption", "the tuning agent reboots")
	u.wantLive("configmaps")
	u.run(0, "sync", "-p", "policy", "--approve", p.ID)
	u.wantLive("configmaps", "tuning-agent")

	u.replace("manifests/tuning-agent.yaml", "info", "debug")
	clitest.WantIn(t, u.run(0, "sync", "-p", "policy").Output(), "reloads a service")

	// With a node down, lowering the built-in hold on disruption is not enough.
	u.replace("manifests/tuning-agent.yaml", "nosmt", "quiet")
	u.write(files{"policy/data.yaml": "gitopsctl: {settings: {levels: {builtin.node_disruption: warn}}}"})
	u.plan(0, "-p", "policy")
	u.write(files{"down.yaml": cluster.Kubectl(t, "get", "nodes", "-o", "yaml")})
	u.replace("down.yaml", "status: \"True\"\n      type: Ready", "status: Unknown\n      type: Ready")
	clitest.WantIn(t, u.run(4, "plan", "-p", "policy", "--snapshot", "down.yaml").Output(), "node node-1 is down")
}

func TestControlPlaneFirstExample(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.New(t, sandbox.Options{Nodes: 1})
	master := sandbox.Node("master-1")
	delete(master.Labels, "node-role.kubernetes.io/worker")
	master.Labels["node-role.kubernetes.io/control-plane"], master.Labels["node-role.kubernetes.io/master"] = "", ""
	cluster.AddNode(t, master)

	t.Run("DaemonSets", func(t *testing.T) {
		u := newExample(t, cluster, "control-plane-first")
		u.replace("manifests/control-plane.yaml", "example.com/network-control-plane", "example.com/never-ready")
		u.run(5, "sync", "-p", "policy", "--timeout", "3s")
		u.wantLive("daemonsets", "network-control-plane")

		u.replace("manifests/control-plane.yaml", "never-ready", "mended")
		u.run(0, "sync", "-p", "policy")
		u.wantLive("daemonsets", "network-control-plane", "network-worker")
	})

	t.Run("MachineConfigs", func(t *testing.T) {
		operator, err := updater.Start(t.Context(), cluster.Sandbox, updater.Options{Version: "4.16.0", RebootTime: time.Second})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(operator.Stop)
		u := newExample(t, cluster, "control-plane-first")
		for file, role := range map[string]string{"control-plane": "master", "worker": "worker"} {
			u.write(files{"manifests/" + file + ".yaml": fmt.Sprintf(machineConfig, role)})
		}
		u.run(0, "sync", "-p", "policy", "--approve", u.plan(4, "-p", "policy").ID)

		stamp := func(args ...string) string { return u.kubectl(append([]string{"get"}, args...)...) }
		masterDone := stamp("machineconfigpool", "master", "-o", "jsonpath={.metadata.resourceVersion}")
		workerWritten := stamp("machineconfig", "99-worker", "-o", "jsonpath={.metadata.resourceVersion}")
		// In one etcd, resource versions order all writes.
		if decoded[int](t, masterDone) > decoded[int](t, workerWritten) || len(operator.Rebooted()) != 2 {
			t.Errorf("the master pool last moved at %s, and the workers' config came at %s; rebooted %v", masterDone, workerWritten, operator.Rebooted())
		}
	})
}

const machineConfig = `
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: 99-%[1]s, labels: {machineconfiguration.openshift.io/role: %[1]s}}
spec: {kernelArguments: [nosmt]}
`
