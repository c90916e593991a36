// Package disruption_test runs the binary against a sandbox in which the node
// updater stands in for OpenShift's machine-config operator.
package disruption_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/updater"
)

const (
	exitHeld      = 4
	exitUnhealthy = 5
)

var (
	workers   = []string{"node-1", "node-2"}
	everyNode = []string{"master-1", "node-1", "node-2"}
	addMaster sync.Once
)

func TestMain(m *testing.M) { sandboxtest.MainWith(m, sandbox.Options{Nodes: len(workers)}) }

// openShift is the shared sandbox as one release, for one test. The tests take turns, since they share the nodes.
type openShift struct {
	*sandboxtest.Cluster
	*updater.Updater
	// unit is this test's own.
	unit string
}

func start(t *testing.T, options updater.Options) *openShift {
	t.Helper()
	c := sandboxtest.Shared(t)
	addMaster.Do(func() {
		master := sandbox.Node("master-1")
		master.Labels["node-role.kubernetes.io/master"] = ""
		delete(master.Labels, "node-role.kubernetes.io/worker")
		c.AddNode(t, master)
	})
	u, err := updater.Start(t.Context(), c.Sandbox, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(u.Stop)
	return &openShift{Cluster: c, Updater: u, unit: c.Namespace(t)}
}

func (o *openShift) run(t *testing.T, code int, args ...string) clitest.Result {
	t.Helper()
	return run(t, o.Kubeconfig, code, append(args, "--name", o.unit)...)
}

func (o *openShift) plan(t *testing.T, code int, args ...string) *plan.Plan {
	t.Helper()
	return planOf(t, o.Kubeconfig, code, append(args, "--name", o.unit)...)
}

func run(t *testing.T, kubeconfig string, code int, args ...string) clitest.Result {
	t.Helper()
	return clitest.Want(t, clitest.Run(t, kubeconfig, args...), code)
}

func planOf(t *testing.T, kubeconfig string, code int, args ...string) *plan.Plan {
	t.Helper()
	return clitest.JSON[*plan.Plan](t, run(t, kubeconfig, code, append([]string{"plan", "-o", "json"}, args...)...))
}

// wantRebooted also checks that no rollout is under way, without waiting for one to end.
func (o *openShift) wantRebooted(t *testing.T, nodes ...string) {
	t.Helper()
	if err := o.rebooted(t, nodes); err != nil {
		t.Error(err)
	}
}

func (o *openShift) rebooted(t *testing.T, nodes []string) error {
	if got := slices.Sorted(slices.Values(o.Rebooted())); !slices.Equal(got, nodes) {
		return fmt.Errorf("rebooted %v, want %v", got, nodes)
	}
	live, err := o.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range live.Items {
		const prefix = "machineconfiguration.openshift.io/"
		if node.Spec.Unschedulable || node.Annotations[prefix+"currentConfig"] != node.Annotations[prefix+"desiredConfig"] {
			return fmt.Errorf("%s is still updating", node.Name)
		}
	}
	return nil
}

func (o *openShift) exists(t *testing.T, kind, name string, more ...string) bool {
	t.Helper()
	return o.Kubectl(t, append([]string{"get", kind, name, "--ignore-not-found", "-o", "name"}, more...)...) != ""
}

func files(t *testing.T, objects ...string) string {
	return clitest.Files(t, map[string]string{"all.yaml": strings.Join(objects, "\n---\n")})
}

// kernelArgument is a MachineConfig that reboots the nodes of a role.
func kernelArgument(name, role, argument string) string {
	return fmt.Sprintf(`apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: %s
  labels: {machineconfiguration.openshift.io/role: %s}
spec: {kernelArguments: [%s]}`, name, role, argument)
}

func budget(namespace string, maxUnavailable int) string {
	return fmt.Sprintf(`apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: %s}
spec: {maxUnavailable: %d, selector: {matchLabels: {app: web}}}`, namespace, maxUnavailable)
}

// runWeb starts a pod on each worker, until the test ends.
func (o *openShift) runWeb(t *testing.T) {
	t.Helper()
	o.Apply(t, `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 0
      nodeSelector: {node-role.kubernetes.io/worker: ""}
      containers: [{name: web, image: web}]`, "-n", o.unit)
	t.Cleanup(func() {
		o.Kubectl(t, "delete", "-n", o.unit, "deployment,poddisruptionbudget", "--all", "--cascade=foreground")
	})
	o.Kubectl(t, "rollout", "status", "deployment/web", "-n", o.unit, "--timeout=2m")
}

// slowToRender keeps a pool looking updated for long enough that a sync which believed it would be caught.
var slowToRender = updater.Options{Version: "4.18.5", RenderDelay: time.Second}
