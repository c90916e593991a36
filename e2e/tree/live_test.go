package tree

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

// installKinds serves kinds, given as GROUP/VERSION/KIND, with no schema.
func installKinds(t *testing.T, c *sandboxtest.Cluster, hasStatus bool, kinds ...string) {
	t.Helper()
	for _, kind := range kinds {
		parts := strings.Split(kind, "/")
		plural, subresources := strings.ToLower(parts[2])+"s", ""
		if hasStatus {
			subresources = ", subresources: {status: {}}"
		}
		c.Apply(t, object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: "+plural+"."+parts[0], spec(
			"group: "+parts[0], "scope: Namespaced", fmt.Sprintf("names: {kind: %s, plural: %s}", parts[2], plural),
			"versions: [{name: "+parts[1]+", served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"+subresources+"}]")))
		c.Kubectl(t, "wait", "--for=condition=Established", "crd/"+plural+"."+parts[0])
	}
}

func planLive(t *testing.T, repo repository, c *sandboxtest.Cluster) plan.Plan {
	t.Helper()
	result := clitest.Command{Dir: repo.Dir, Kubeconfig: c.Kubeconfig}.Run(t, "plan", "-R", "root", "-o", "json")
	return clitest.JSON[plan.Plan](t, clitest.Want(t, result, 0))
}

// Flux's controllers are not to be had here. What flux build gives is applied under their name, with the status that they would write.
func TestAgainstAClusterThatFluxHasSynced(t *testing.T) {
	c := sandboxtest.Shared(t)
	installKinds(t, c, false, "kustomize.toolkit.fluxcd.io/v1/Kustomization")
	c.Apply(t, object("v1", "Namespace", "name: flux-system")+configMap("settings", "REGION: eu"))
	apps := kustomization("apps", "./apps", "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}")
	repo := newRepository(t, files{
		"root/units.yaml": apps, "top.yaml": kustomization("apps", "./apps", "postBuild: {substitute: {REGION: eu}}"),
		"apps/a.yaml": configMap("a", "region: '${REGION}', extra: x") + deployment("web", "one", "web:1"), "apps/b.yaml": configMap("b", ""),
	})
	c.Apply(t, runTool(t, clitest.Command{Dir: repo.Dir}, "flux", "build", "kustomization", "apps", "--dry-run", "--path", "apps", "--kustomization-file", "top.yaml"),
		"--field-manager", "kustomize-controller")
	c.Apply(t, apps)
	c.Kubectl(t, "-n", "flux-system", "patch", "kustomization", "apps", "--type=merge", "--field-manager=controller", "-p",
		`{"status": {"inventory": {"entries": [{"id": "flux-system_a__ConfigMap"}, {"id": "flux-system_b__ConfigMap"}, {"id": "default_web_apps_Deployment"}]}}}`)
	expectEqual(t, "changes while the cluster is in step", len(planLive(t, repo, c).Changes), 0)

	repo.edit(files{"apps/a.yaml": configMap("a", "region: '${REGION}'") + deployment("web", "two", "web:1"), "apps/b.yaml": strings.Replace(claim("new", "1Gi"), "accessModes", "accessModez", 1)})
	p := planLive(t, repo, c)
	expectChanges(t, p, "apps: create PersistentVolumeClaim new", "apps: delete ConfigMap b", "apps: update ConfigMap a", "apps: update Deployment web")
	expectEqual(t, "changed fields", configMapChange(t, p, "a").ChangedPaths, []string{"data.extra"})
	clitest.WantIn(t, findingsOf(p), "warn web: spec.selector is immutable", "warn new: applying this will fail: unknown field spec.accessModez")
	expectEqual(t, "the live object", c.Kubectl(t, "-n", "flux-system", "get", "configmap", "a", "-o", "jsonpath={.data.extra}"), "x")
}

func TestAgainstAClusterWithGitSyncs(t *testing.T) {
	c := sandboxtest.Shared(t)
	installKinds(t, c, false, "gitopsctl.io/v1alpha1/GitSync")
	namespace := c.Namespace(t)
	repo := newRepository(t, files{
		"root/a.yaml":     object("v1", "ConfigMap", "name: root, namespace: "+namespace),
		"root/units.yaml": object("gitopsctl.io/v1alpha1", "GitSync", "name: apps, namespace: "+namespace, spec("source: {url: '"+ownURL+"', path: apps}", "deletionPolicy: Delete")),
		"apps/a.yaml":     object("v1", "ConfigMap", "name: a"), "apps/b.yaml": object("v1", "ConfigMap", "name: b"),
	})
	in := clitest.Command{Dir: repo.Dir, Kubeconfig: c.Kubeconfig}
	for _, name := range []string{"root", "apps"} {
		clitest.Want(t, in.Run(t, "sync", name, "--name", namespace+"/"+name, "--namespace", namespace, "--wait=false"), 0)
	}
	expectEqual(t, "changes while the cluster is in step", len(planLive(t, repo, c).Changes), 0)

	repo.Remove(t, "apps/b.yaml")
	expectChanges(t, planLive(t, repo, c), "apps: delete ConfigMap b")

	repo.Remove(t, "root/units.yaml")
	expectChanges(t, clitest.JSON[plan.Plan](t, in.Run(t, "plan", "-R", "root", "--name", namespace+"/root", "-o", "json")), "apps: delete ConfigMap a", "apps: delete ConfigMap b")
}
