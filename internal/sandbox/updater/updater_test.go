package updater_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/updater"
)

const guarded = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {kubernetes.io/hostname: node-2}
      containers: [{name: web, image: "registry.example.com/web:1"}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
`

const kernelArgument = `
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: 99-tuning, labels: {machineconfiguration.openshift.io/role: worker}}
spec: {kernelArguments: [nosmt]}
`

func TestRollout(t *testing.T) {
	c := sandboxtest.New(t, sandbox.Options{Nodes: 3})
	u, err := updater.Start(t.Context(), c.Sandbox, updater.Options{Version: "4.7.13", DegradeAfter: time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(u.Stop)
	await := func(want string, args ...string) {
		t.Helper()
		sandboxtest.Eventually(t, want, func() error {
			if got := c.Kubectl(t, append([]string{"get"}, args...)...); !strings.Contains(got, want) {
				return fmt.Errorf("got %q", got)
			}
			return nil
		})
	}

	// A revoked credential stops pulls, and a new one reaches the nodes without a reboot.
	if err := u.Revoke(t.Context(), "registry.example.com"); err != nil {
		t.Fatal(err)
	}
	c.Apply(t, guarded)
	await("ImagePullBackOff", "pods")
	c.Kubectl(t, "patch", "secret", "pull-secret", "-n", "openshift-config", "-p", `{"stringData":{".dockerconfigjson":"{\"auths\":{}}"}}`)
	await("1/1", "deployment", "web")
	if rebooted := u.Rebooted(); len(rebooted) > 0 {
		t.Fatalf("the pull secret rebooted %v", rebooted)
	}

	// A budget stops a rollout at its node, until it is deleted.
	c.Apply(t, kernelArgument)
	counts := []string{"machineconfigpool", "worker", "-o", "jsonpath={.status.updatedMachineCount} updated, {.status.degradedMachineCount} degraded"}
	await("1 updated, 1 degraded", counts...)
	await("disruption budget", "machineconfigpool", "worker", "-o", "yaml")
	c.Kubectl(t, "delete", "pdb", "web")
	await("3 updated, 0 degraded", counts...)
	if got, want := u.Rebooted(), []string{"node-1", "node-2", "node-3"}; !slices.Equal(got, want) {
		t.Errorf("rebooted %v, want %v", got, want)
	}
}
