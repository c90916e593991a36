package sync_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestTakeoverRemovesWhatGitDropsAndKeepsWhatControllersWrote(t *testing.T) {
	t.Parallel()
	both := configMap("a", "stays: x, goes: x")
	for tool, deploy := range map[string]func(*unit){
		"kubectl":             func(u *unit) { u.pipe(both, "apply") },
		"kubectl server-side": func(u *unit) { u.applyAs("kubectl", both) },
		"Flux": func(u *unit) {
			u.applyAs("kustomize-controller", with(both, "labels: {kustomize.toolkit.fluxcd.io/name: app}"))
		},
		"Argo CD": func(u *unit) { u.pipe(both, "apply", "--field-manager=argocd-controller") },
	} {
		t.Run(tool, func(t *testing.T) {
			u := newUnit(t)
			deploy(u)
			u.kubectl("patch", "cm/a", "--field-manager=some-operator", "-p", `{"data": {"operators": "x"}}`)
			u.set(configMap("a", "stays: x"), configMap("b", ""))
			if paths := u.plan(0).Changes[0].ChangedPaths; !slices.Contains(paths, "data.goes") || slices.Contains(paths, "data.operators") {
				t.Errorf("the plan changes %q", paths)
			}
			u.run(0, "sync")
			u.want("cm/a", ".data", `{"operators":"x","stays":"x"}`)
			u.want("cm/a", `.metadata.labels.kustomize\.toolkit\.fluxcd\.io/name`, "")

			u.sync(configMap("b", ""))
			u.wantExists("cm/a", false)
		})
	}
}

func TestTakeoverLeavesABoundClaimsVolume(t *testing.T) {
	u := newUnit(t)
	const claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\n" +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: $NS}"
	u.pipe("apiVersion: v1\nkind: PersistentVolume\nmetadata: {name: $NS}\n"+
		"spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, storageClassName: $NS, hostPath: {path: /data}}", "create")
	u.pipe(claim, "apply")
	u.await("the claim is bound", func() bool { return u.get("pvc/data", ".status.phase") == "Bound" })
	u.sync(claim)
	u.want("pvc/data", ".spec.volumeName", "$NS")
}

func TestTakeoverOfAHelmReleaseRestartsNothing(t *testing.T) {
	u := newUnit(t)
	clitest.WriteFiles(t, u.dir, map[string]string{
		"Chart.yaml":         "apiVersion: v2\nname: web\nversion: 1.0.0",
		"templates/web.yaml": deployment("web", "", "", "ports: [{containerPort: 80}], env: [{name: A, value: b}],") + "\n---\n" + webService("ports: [{port: 80}]"),
	})
	for _, serverSide := range []string{"false", "true"} {
		helm := exec.CommandContext(t.Context(), sandboxtest.Tool(t, "helm"), "install", "web", u.dir, "-n", u.ns, "--kubeconfig", u.kubeconfig, "--server-side="+serverSide)
		helm.Env = []string{"HOME=" + t.TempDir()}
		if output, err := helm.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		template := u.get("deploy/web", ".spec.template")
		takeover := u.plan(0)
		u.wantChanges(takeover, "1 update Deployment/web", "1 update Service/web")
		for _, change := range takeover.Changes {
			if change.RestartedPods > 0 || slices.ContainsFunc(change.ChangedPaths, func(path string) bool { return strings.HasPrefix(path, "spec") }) {
				t.Errorf("the takeover should change only metadata: %+v", change)
			}
		}
		u.run(0, "sync")
		u.want("deploy/web", ".spec.template", template)
		u.want("deploy/web", `.metadata.annotations.deployment\.kubernetes\.io/revision`, "1")
		u.want("svc/web", ".metadata.managedFields[*].manager", "gitopsctl")
		u.wantSettled()
		u.name, u.ns = u.name+"-b", u.cluster.Namespace(t)
	}
}

func TestPlatformsObjectIsLetGoAndNeverDeleted(t *testing.T) {
	u := newUnit(t)
	u.pipe(configMap("platform", "theirs: x"), "create", "--field-manager=platform-operator")
	for range 2 { // having let it go once must not count as having created it
		u.sync(configMap("platform", "ours: x"), configMap("other", ""))
		u.set(configMap("other", ""))
		u.wantChanges(u.plan(0), "1 release ConfigMap/platform")
		u.wantText(u.run(0, "sync"), "did not create it")
		u.want("cm/platform", ".data", `{"ours":"x","theirs":"x"}`)
		u.want("cm/platform", ".metadata.labels", "")
	}
}

func TestAnotherUnitsObjectIsRefusedUntilHandedOver(t *testing.T) {
	a := newUnit(t)
	b := a.sibling()
	a.sync(configMap("moved", "from: a"), configMap("stays", ""))
	uid := a.get("cm/moved", ".metadata.uid")

	b.set(configMap("moved", "to: b"))
	b.wantText(b.run(1, "sync"), "unit gitops-system/$NS owns it", "gitopsctl.io/adopt-from")
	b.sync(annotated(configMap("moved", "to: b"), "gitopsctl.io/adopt-from: $NS"), configMap("other", ""))
	a.wantText(a.run(0, "sync"), "handed over")
	a.sync(configMap("stays", ""))
	a.want("cm/moved", ".metadata.uid", uid)
	a.want("cm/moved", ".data", `{"to":"b"}`)

	b.sync(configMap("other", ""))
	b.wantExists("cm/moved", false)
}

// Flux and Argo CD are also the controllers of their own kinds, and write to those under the names that they deploy with.
func TestWhatAToolWritesToItsOwnKindStays(t *testing.T) {
	u := newUnit(t)
	for _, c := range []struct{ manager, group, kind string }{
		{"helm-controller", "helm.toolkit.fluxcd.io", "HelmRelease"},
		{"kustomize-controller", "kustomize.toolkit.fluxcd.io", "Kustomization"},
		{"argocd-application-controller", "argoproj.io", "Application"},
	} {
		plural := strings.ToLower(c.kind) + "s"
		u.applyAs("operator", fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s},
  spec: {group: %[2]s, scope: Namespaced, names: {kind: %s, plural: %[1]s},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, plural, c.group, c.kind))
		source := func(spec string) []string {
			return []string{fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: app, namespace: $NS, annotations: {gitopsctl.io/health: ignore}}, spec: {%s}}", c.group, c.kind, spec)}
		}
		u.name, u.dir = u.ns+"-"+plural, t.TempDir()
		object := plural + "." + c.group + "/app"
		u.sync(source("v: a")...)
		u.kubectl("patch", object, "--type=merge", "--field-manager="+c.manager, "-p", `{"metadata": {"finalizers": ["example.com/uninstall"]}, "status": {"seen": "x"}}`)
		u.wantSettled()
		u.sync(source("v: b")...)
		u.want(object, ".metadata.finalizers[*]", "example.com/uninstall")
		u.want(object, ".status.seen", "x")
	}
}
