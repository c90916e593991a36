//go:build linux

package chaos

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/updater"
)

const (
	releasePolicy = `package gitopsctl.gates.guard

hold contains {"msg": "a person must approve this", "object": change.object} if {
	some change in input.changes
	change.after.data.guarded == "2"
}
`
	// The chart has a hook of each kind, a password in two waves, an object that must be replaced, and a change that is held.
	releaseTemplate = `{{ $password := randAlphaNum 20 }}
{{ range list "install" "upgrade" }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ . }}, annotations: {helm.sh/hook: pre-{{ . }}, helm.sh/hook-delete-policy: hook-succeeded}}
spec:
  template:
    metadata: {annotations: {sandbox.gitopsctl.io/run-for: 200ms}}
    spec: {restartPolicy: Never, containers: [{name: hook, image: hook}]}
{{ end }}
---
{apiVersion: v1, kind: Secret, metadata: {name: password}, stringData: {password: {{ quote $password }} }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: guarded}, data: {guarded: "{{ .Values.version }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed, annotations: {gitopsctl.io/force: enabled}}, immutable: true, data: {version: "{{ .Values.version }}"}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: consumer-{{ .Values.version }}, annotations: {argocd.argoproj.io/sync-wave: "1"}}
data: {password: {{ quote $password }} }
{{ if .Values.reboot }}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: kernel, labels: {machineconfiguration.openshift.io/role: worker}}
spec: {kernelArguments: [chaos]}
{{ end }}`

	// leastWrites is how many writes the install and the upgrade each have for sure.
	leastWrites = 10
	// rebootEvery says how many seeds there are to one whose upgrade reboots the nodes. That needs a cluster of its own.
	rebootEvery = 13
)

// releaseRun is a scenario in which a chart is installed, and then upgraded with an approval.
type releaseRun struct {
	*scenario
	// nodes is nil unless the upgrade reboots them.
	nodes *updater.Updater
	// failsOver is set when a standby is to take over from the killed controller.
	failsOver bool

	mu sync.Mutex
	// approved are the plan ids that have been approved, and spent those that were approved when the held change was written.
	approved, spent sets.Set[string]
}

// TestFaultsInARelease kills the product once in the install, and once in the upgrade, each time among other faults.
func TestFaultsInARelease(t *testing.T) {
	inParallel(*releases, func(i int) {
		seed := *firstSeed + i
		newDriver, driverName := newCLI, "cli"
		if seed%2 == 1 {
			newDriver, driverName = newController, "controller"
		}
		t.Run(fmt.Sprintf("seed=%d,%s", seed, driverName), func(t *testing.T) {
			reboots := seed%rebootEvery == rebootEvery-1
			r := &releaseRun{scenario: newScenario(t, seed, fault{ownCluster: reboots}), approved: sets.New[string](), spent: sets.New[string]()}
			r.policy, r.auditor.onWrite = clitest.Files(t, map[string]string{"guard.rego": releasePolicy}), r.noteWrite
			if reboots {
				var err error
				r.nodes, err = updater.Start(t.Context(), r.cluster.Sandbox, updater.Options{Version: "4.18.5"})
				must(t, err)
				t.Cleanup(r.nodes.Stop)
			}
			r.driver = newDriver(r.scenario)
			r.deploy("version: 1", r.drawCompanions())
			password := r.checkRelease("1", map[string]int{"install": 1, "upgrade": 0})
			companions := r.drawCompanions()
			if c, isController := r.driver.(*controller); isController && reboots {
				// The other faults could make the leader stand down before the kill.
				companions, r.failsOver = nil, true
				c.startStandby()
			}
			r.deploy(fmt.Sprintf("version: 2\nreboot: %t", reboots), companions)
			if r.checkRelease("2", map[string]int{"install": 1, "upgrade": 1}) != password {
				t.Error("the password has changed")
			}
			r.checkApprovalsAreSpent()
		})
	})
}

// deploy commits values, and runs the product under the faults until it is killed. It then lets it finish.
func (r *releaseRun) deploy(values string, companions []companion) {
	r.fired.Store(false)
	others := r.startCompanions(companions)
	killed := make(chan struct{})
	r.intercept(r.killAtAWrite(killed, others.intercept))
	commit := r.repo.Commit(r.t, map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "values.yaml": values,
		"templates/all.yaml": strings.ReplaceAll(releaseTemplate, "metadata: {name: ", "metadata: {namespace: "+r.name+", name: "),
	})
	sandboxtest.Eventually(r.t, "the kill", func() error {
		var err error
		if !r.fired.Load() {
			err = r.driver.advance(commit, r.noteApproval)
		}
		if r.fired.Load() {
			return nil
		}
		return fmt.Errorf("it has not come; the sync: %w", err)
	})
	<-killed
	others.afterKill()
	if !r.failsOver {
		r.deleteLeases()
	}
	sandboxtest.Eventually(r.t, "the release", func() error { return r.driver.advance(commit, r.noteApproval) })
	others.finish()
}

// deleteLeases spares a successor the wait for the dead process's Leases to expire.
func (r *releaseRun) deleteLeases() {
	for _, lease := range []string{"gitopsctl-unit-" + r.name, "gitopsctl-controller-" + r.name} {
		if err := r.cluster.Client.CoordinationV1().Leases(systemNamespace).Delete(r.t.Context(), lease, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			must(r.t, err)
		}
	}
}

// killAtAWrite leaves every other request to otherwise. In a run that reboots nodes, the upgrade is killed just after it has set them rolling.
func (r *releaseRun) killAtAWrite(killed chan<- struct{}, otherwise sandbox.Interceptor) sandbox.Interceptor {
	var writes atomic.Int32
	nth, after := int32(1+r.random.IntN(leastWrites)), r.random.IntN(2) == 0
	inRollout := r.nodes != nil && r.auditor.runsOf("install") > 0
	return func(request sandbox.Request) sandbox.Fault {
		target := r.targetOf(request)
		isDue := target != "" && target != theLease && writes.Add(1) == nth
		if inRollout {
			isDue = request.IsWrite() && request.Resource == "machineconfigs" && !r.fired.Load()
		}
		if !isDue {
			return otherwise(request)
		}
		return func(_ http.ResponseWriter, req *http.Request, server http.Handler) {
			if after || inRollout {
				server.ServeHTTP(httptest.NewRecorder(), req.WithContext(context.WithoutCancel(req.Context())))
			}
			r.t.Logf("killing at %s, which was passed on: %t", request, after || inRollout)
			victim := r.driver.process()
			r.fired.Store(true)
			victim.Kill()
			close(killed)
			panic(http.ErrAbortHandler)
		}
	}
}

func (r *releaseRun) noteApproval(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.approved.Insert(id)
}

func (r *releaseRun) noteWrite(request sandbox.Request, body string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if strings.Contains(body, `"guarded":"2"`) {
		if r.spent = r.approved.Clone(); len(r.spent) == 0 {
			r.t.Error("the held change was sent with no approval")
		}
	}
	if request.Name == "consumer-2" && r.nodes != nil && len(r.nodes.Rebooted()) < ownClusterNodes {
		r.t.Errorf("the later wave was sent when only %v had rebooted", r.nodes.Rebooted())
	}
}

// checkRelease returns the password.
func (r *releaseRun) checkRelease(version string, hookRuns map[string]int) string {
	secret, err := r.cluster.Client.CoreV1().Secrets(r.name).Get(r.t.Context(), "password", metav1.GetOptions{})
	must(r.t, err)
	password := string(secret.Data["password"])
	got := r.cluster.Kubectl(r.t, "get", "configmaps", "-n", r.name, "-l", "gitopsctl.io/name", "-o", "jsonpath={range .items[*]}{.metadata.name}={.data.*} {end}")
	if want := fmt.Sprintf("consumer-%s=%s fixed=%[1]s guarded=%[1]s", version, password); strings.TrimSpace(got) != want {
		r.t.Errorf("the ConfigMaps are %q, want %q", got, want)
	}
	for hook, want := range hookRuns {
		if got := r.auditor.runsOf(hook); got != want {
			r.t.Errorf("the %s hook has run %d times, want %d", hook, got, want)
		}
	}
	return password
}

// checkApprovalsAreSpent undoes the held change, and tries each id that could have released it.
func (r *releaseRun) checkApprovalsAreSpent() {
	r.driver.process().Kill()
	r.cluster.Kubectl(r.t, "delete", "lease", "-n", systemNamespace, "gitopsctl-unit-"+r.name, "--ignore-not-found")
	r.cluster.Kubectl(r.t, "patch", "configmap", "guarded", "-n", r.name, "-p", `{"data": {"guarded": "1"}}`)
	for id := range r.spent {
		clitest.Want(r.t, r.startSync("--approve", id).Wait(), exitHeld)
	}
}
