package tree

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

// startRegistry runs the Distribution registry, and returns its address.
func startRegistry(t *testing.T) string {
	t.Helper()
	port := freePort(t)
	dir := clitest.Files(t, files{"config.yaml": fmt.Sprintf("version: 0.1\nstorage: {inmemory: {}}\nhttp: {addr: '127.0.0.1:%s'}\n", port)})
	awaitPort(t, port, clitest.Command{Binary: systemTool(t, "docker-registry"), Dir: dir}.Start(t, "serve", "config.yaml"))
	return "127.0.0.1:" + port
}

func TestChartsAndArtifactsInARegistry(t *testing.T) {
	registry := startRegistry(t)
	digests := map[string]string{}
	for _, version := range []string{"1.0.0", "1.2.0", "2.0.0"} {
		in := clitest.Command{Dir: clitest.Files(t, withChart(version, files{"manifests/deploy/a.yaml": configMap("a", "version: v"+version)}))}
		runTool(t, in, "helm", "package", "chart")
		runTool(t, in, "helm", "push", "--plain-http", "shop-"+version+".tgz", "oci://"+registry+"/charts")
		pushed := runTool(t, in, "flux", "push", "artifact", "oci://"+registry+"/manifests:"+version, "--path", "manifests", "--source", ownURL, "--revision", version, "--insecure-registry", "-o", "json")
		digests[version] = clitest.JSON[struct{ Digest string }](t, clitest.Result{Stdout: pushed}).Digest
	}
	artifact := func(name, ref string) string {
		return fluxSource("OCIRepository", name, "url: 'oci://"+registry+"/manifests'", "insecure: true", "ref: {"+ref+"}") +
			kustomization(name, "./deploy", "sourceRef: {kind: OCIRepository, name: "+name+"}")
	}
	units := artifact("tag", "tag: 1.0.0") + artifact("range", "semver: '1.x'") + artifact("digest", "digest: '"+digests["2.0.0"]+"'") +
		fluxSource("HelmRepository", "charts", "type: oci", "url: 'oci://"+registry+"/charts'", "insecure: true") +
		helmRelease("ranged", "chart: {spec: {chart: shop, version: '^1.0.0', sourceRef: {kind: HelmRepository, name: charts}}}") +
		fluxSource("OCIRepository", "chart", "url: 'oci://"+registry+"/charts/shop'", "insecure: true", "ref: {tag: 1.2.0}") +
		helmRelease("pinned", "chartRef: {kind: OCIRepository, name: chart}") +
		application("chart", "source: {repoURL: '"+registry+"/charts', chart: shop, targetRevision: '2.*'}") +
		application("native", "source: {repoURL: 'oci://"+registry+"/charts/shop', path: ., targetRevision: 1.0.0}")
	repo := newRepository(t, files{"root/units.yaml": units})

	got := repo.render()
	for unit, want := range map[string]string{"tag": "v1.0.0", "range": "v1.2.0", "digest": "v2.0.0"} {
		expectEqual(t, unit, data(got["Kustomization/flux-system/"+unit], "a", "version"), want)
	}
	for unit, want := range map[string]string{
		"HelmRelease/flux-system/ranged": "shop-1.2.0", "HelmRelease/flux-system/pinned": "shop-1.2.0", "Application/argocd/chart": "shop-2.0.0", "Application/argocd/native": "shop-1.0.0",
	} {
		expectEqual(t, unit+": objects of "+want, strings.Count(fmt.Sprint(got[unit]), want), 2)
	}

	repo.edit(files{"root/units.yaml": strings.Replace(units, "tag: 1.2.0", "tag: 2.0.0", 1)})
	p := repo.plan(0)
	expectChanges(t, p, ": update OCIRepository chart", "pinned: update ConfigMap pinned", "pinned: update Deployment pinned")
	release := configMapChange(t, p, "pinned").Unit
	expectEqual(t, "versions", p.Versions, []plan.VersionChange{{Kind: plan.ChartVersion, Name: "shop", Before: "1.2.0", After: "2.0.0", Object: release, Unit: release}})

	t.Run("through a mirror", func(t *testing.T) {
		repo.edit(files{"root/units.yaml": strings.ReplaceAll(units, registry, "registry.invalid")})
		for name, u := range repo.units("--mirror", "oci://registry.invalid=oci://"+registry) {
			expectEqual(t, name, u.Reason, "")
		}
	})
}
