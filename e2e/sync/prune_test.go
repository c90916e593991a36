package sync_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

func TestPruneDeletesOnlyWhatTheInventoryProves(t *testing.T) {
	u := newUnit(t)
	u.sync(configMap("stays", ""), configMap("goes", ""), configMap("recreated", ""), configMap("vanished", ""))
	const copied = "labels: {gitopsctl.io/name: $NS, gitopsctl.io/namespace: gitops-system}"
	u.kubectl("delete", "cm/recreated", "cm/vanished")
	u.pipe(with(configMap("recreated", ""), copied)+"\n---\n"+with(configMap("operators-child", ""), copied), "create")

	u.set(configMap("stays", ""))
	u.wantText(clitest.Run(t, u.kubeconfig, "plan", u.dir, "-n", u.ns).Stdout, "deletions are not shown")
	u.run(0, "sync", "--prune=false")
	u.wantChanges(u.plan(0), "1 delete ConfigMap/goes", "1 release ConfigMap/recreated")
	u.run(0, "sync")
	u.wantExists("cm/goes", false)
	u.wantExists("cm/recreated", true)
	u.wantExists("cm/operators-child", true)
	u.wantSettled()
}

func TestBrokenFileDeletesNothing(t *testing.T) {
	u := newUnit(t)
	u.sync(configMap("a", ""), configMap("b", ""))
	u.set(configMap("a", ""), configMap("b", "")+"\n  broken: [")
	clitest.WriteFiles(t, u.dir, map[string]string{"nameless.yaml": "apiVersion: v1\nkind: ConfigMap\n"})
	u.wantText(u.run(1, "sync"), "app.yaml:", "nameless.yaml:")
	u.wantExists("cm/b", true)
}

func TestKeysOfOtherToolsAreHonoured(t *testing.T) {
	u := newUnit(t)
	keep := map[string]string{
		"own": "gitopsctl.io/prune: disabled", "flux": "kustomize.toolkit.fluxcd.io/prune: Disabled",
		"argo": "argocd.argoproj.io/sync-options: 'Validate=false,Prune=false'", "helm": "helm.sh/resource-policy: keep",
	}
	once := func(data string) string {
		return with(configMap("once", data), "labels: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}")
	}
	all := []string{once("v: first"), configMap("paused", "v: first"), annotated(configMap("skipped", ""), "argocd.argoproj.io/hook: Skip")}
	for name, key := range keep {
		all = append(all, annotated(configMap(name, ""), key))
	}
	u.set(all...)
	u.wantText(u.run(0, "plan"), "Validate=false is not supported")
	u.run(0, "sync")
	u.kubectl("annotate", "cm/paused", "kustomize.toolkit.fluxcd.io/reconcile=disabled")

	u.sync(once("v: second"), configMap("paused", "v: second"))
	u.want("cm", ".items[?(@.data.v)].data.v", "first first")
	u.wantExists("cm/skipped", false)
	for name := range keep {
		u.wantExists("cm/"+name, true)
	}
	u.set(annotated(configMap("typo", ""), "gitopsctl.io/prune: 'false'"))
	u.wantText(u.run(1, "plan"), "write disabled")
}

func TestObjectUnderANewGroupIsNotPruned(t *testing.T) {
	u := newUnit(t)
	// Events are the one kind still served in two groups.
	u.sync(`{apiVersion: v1, kind: Event, metadata: {name: e}, eventTime: "2026-01-01T00:00:00.000000Z", type: Normal, reason: R, action: A,
  reportingComponent: example.com/test, reportingInstance: i, involvedObject: {namespace: $NS}}`)
	uid := u.get("event/e", ".metadata.uid")
	u.sync(`{apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: e}, eventTime: "2026-01-01T00:00:00.000000Z", type: Normal, reason: R, action: A,
  reportingController: example.com/test, reportingInstance: i, regarding: {namespace: $NS}}`)
	u.want("event/e", ".metadata.uid", uid)
	u.wantSettled()
}

func TestNamespaceAndCRDAreKeptWhileTheyHoldAnything(t *testing.T) {
	u := newUnit(t)
	inside, crd := with(configMap("inside", ""), "namespace: $NS-app"), widgetCRD("size: {type: integer}")
	u.sync(namespace("$NS-app"), inside, crd, configMap("other", ""))
	u.pipe(widget("foreign", ""), "create")

	u.set(inside, configMap("other", ""))
	u.wantText(u.run(1, "sync", "--approve", u.plan(4).ID),
		"would destroy ConfigMap $NS-app/inside, which the source still holds", "would destroy Widget $NS/foreign")
	u.want("ns/$NS-app", ".status.phase", "Active")
	u.wantExists(widgets+"/foreign", true)

	u.kubectl("delete", widgets+"/foreign")
	u.set(configMap("other", ""))
	u.run(0, "sync", "--wait=false", "--approve", u.plan(4).ID)
	if u.exists("ns/$NS-app") {
		u.want("ns/$NS-app", ".status.phase", "Terminating")
	}
}

func TestFailedDeleteStaysTracked(t *testing.T) {
	u := newUnit(t)
	u.sync(configMap("stays", ""), configMap("refused", ""), with(configMap("finalized", ""), "finalizers: [example.com/hold]"))
	u.set(configMap("stays", ""))
	proxy := u.proxied()
	proxy.Intercept(func(r sandbox.Request) sandbox.Fault {
		if r.IsWrite() && r.Name == "refused" {
			return sandbox.Refuse(http.StatusForbidden)
		}
		return nil
	})
	u.wantText(u.run(1, "sync", "--timeout=1s"), "ConfigMap $NS/refused")
	u.wantChanges(u.plan(0), "1 delete ConfigMap/finalized", "1 delete ConfigMap/refused")

	proxy.Intercept(nil)
	u.wantText(u.run(5, "sync", "--timeout=1s"), "finalizers")
	u.kubectl("patch", "cm/finalized", "-p", `{"metadata": {"finalizers": null}}`)
	u.wantSettled()
}

func TestKilledSyncLeavesNothingUntracked(t *testing.T) {
	u := newUnit(t)
	u.set(configMap("first", ""), deployment("stuck", "", "", "image: never-ready,"))
	sync := u.start("sync")
	u.await("the objects are written", func() bool { return u.exists("cm/first") && u.exists("deploy/stuck") })
	sync.Signal(syscall.SIGKILL)
	sync.Wait()
	u.set(configMap("first", ""))
	u.wantChanges(u.plan(0), "1 delete Deployment/stuck")
}

func TestTwoRunsOfAUnitDoNotInterleave(t *testing.T) {
	u := newUnit(t)
	u.set(configMap("a", "run: first"), deployment("stuck", "", "", "image: never-ready,"))
	first := u.start("sync")
	u.await("the first run is waiting", func() bool { return u.exists("deploy/stuck") })

	u.set(configMap("a", "run: second"))
	u.wantText(u.run(1, "sync", "--timeout=1s"), "another run of the unit is under way")
	second := u.start("sync")
	u.await("the second run is waiting", func() bool { return strings.Contains(second.Stderr(), "waiting for another run") })
	u.want("cm/a", ".data.run", "first")

	first.Signal(syscall.SIGINT)
	u.wantText(first.Wait().Stderr, "interrupted")
	if result := second.Wait(); result.Code != 0 {
		t.Fatal(result)
	}
	u.want("cm/a", ".data.run", "second")
	u.wantExists("deploy/stuck", false)
}

func TestMarkThatNeverReachesTheLiveObjectStillProtectsIt(t *testing.T) {
	u := newUnit(t)
	const skip, once = "configmanagement.gke.io/managed: disabled", "gitopsctl.io/apply: create-only"
	u.sync(configMap("stays", ""), configMap("abandoned", ""), configMap("resumed", ""), annotated(configMap("once", ""), once))
	marked := []string{configMap("stays", ""), annotated(configMap("abandoned", ""), skip), annotated(configMap("once", ""), once+", gitopsctl.io/prune: disabled")}
	u.sync(append(marked, annotated(configMap("resumed", ""), skip))...)
	u.sync(append(marked, configMap("resumed", ""))...)

	u.set(configMap("stays", ""))
	u.wantChanges(u.plan(0), "1 delete ConfigMap/resumed")
	u.run(0, "sync")
	u.wantExists("cm/abandoned", true)
	u.wantExists("cm/once", true)
}

func TestCopiedLabelsDoNotProveAWriteThatNeverHappened(t *testing.T) {
	u := newUnit(t)
	u.set(configMap("stays", ""), job("fails", "", "job-fails"), inLaterWave(configMap("child", "")))
	u.run(5, "sync")
	u.pipe(with(configMap("child", ""), "labels: {gitopsctl.io/name: $NS, gitopsctl.io/namespace: gitops-system}"), "create", "--field-manager=some-operator")
	u.sync(configMap("stays", ""))
	u.wantExists("cm/child", true)
}

func TestMisspeltKeyIsNamed(t *testing.T) {
	u := newUnit(t)
	u.set(annotated(configMap("a", ""), "gitopsctl.io/prnue: disabled, gitopsctl.io/health: ignore"))
	if findings := u.plan(0).Findings; len(findings) != 1 || !strings.Contains(findings[0].Message, "gitopsctl.io/prnue") {
		t.Errorf("the findings are %+v", findings)
	}
}
