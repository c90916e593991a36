package forecast_test

import (
	"path/filepath"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

const (
	machineConfiguration = "apiVersion: machineconfiguration.openshift.io/v1\n"

	// openShiftDump has no managedFields, as kubectl leaves them out.
	openShiftDump = `
apiVersion: v1
kind: Node
metadata: {name: a, labels: {node-role.kubernetes.io/worker: ""}}
---
` + machineConfiguration + `kind: MachineConfigPool
metadata: {name: worker, labels: {pool: worker}}
spec:
  machineConfigSelector: {matchLabels: {machineconfiguration.openshift.io/role: worker}}
  nodeSelector: {matchLabels: {node-role.kubernetes.io/worker: ""}}
---
` + machineConfiguration + `kind: MachineConfigPool
metadata: {name: infra}
spec:
  machineConfigSelector: {matchLabels: {machineconfiguration.openshift.io/role: infra}}
  nodeSelector: {matchLabels: {node-role.kubernetes.io/infra: ""}}
---
` + machineConfiguration + `kind: MachineConfig
metadata: {name: infra, labels: {machineconfiguration.openshift.io/role: infra}}
spec: {kernelType: realtime}
---
` + machineConfiguration + `kind: KubeletConfig
metadata: {name: dense}
spec: {machineConfigPoolSelector: {matchLabels: {pool: worker}}, kubeletConfig: {maxPods: 500, podPidsLimit: 4096}}
status: {conditions: [{type: Success, status: "True"}]}
`
)

func TestAPlanOnADumpMissesNoReboot(t *testing.T) {
	for name, manifests := range map[string]string{
		"a role, whose label is empty": `{apiVersion: v1, kind: Node, metadata: {name: a, labels: {node-role.kubernetes.io/infra: ""}}}`,
		"a setting that is dropped": machineConfiguration + `kind: KubeletConfig
metadata: {name: dense}
spec: {machineConfigPoolSelector: {matchLabels: {pool: worker}}, kubeletConfig: {maxPods: 500}}`,
		"a pool of which git sets only the pace": machineConfiguration + `kind: MachineConfigPool
metadata: {name: worker}
spec: {maxUnavailable: 2}
---
` + machineConfiguration + `kind: MachineConfig
metadata: {name: quiet, labels: {machineconfiguration.openshift.io/role: worker}}
spec: {kernelArguments: [quiet]}`,
	} {
		t.Run(name, func(t *testing.T) {
			dir := clitest.Files(t, map[string]string{"dump": openShiftDump, "source.yaml": manifests})
			got := runJSON[plan.Plan](t, "", exitHeld, "plan", filepath.Join(dir, "source.yaml"), "--snapshot", filepath.Join(dir, "dump")).Forecast
			if len(got.Nodes) != 1 || got.Nodes[0].Action != plan.NodeReboot {
				t.Errorf("got %+v", got)
			}
		})
	}
}
