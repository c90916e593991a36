package tree

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

func data(o objects, name, key string) string {
	return nested.Text(o["ConfigMap flux-system/"+name], "data", key)
}

func TestRootThatAppliesItself(t *testing.T) {
	repo := newRepository(t, files{
		"root/flux-system.yaml": fluxSource("GitRepository", "flux-system", "url: 'ssh://git@git.invalid/team/fleet'", "ref: {branch: main}") +
			kustomization("flux-system", "./root", "postBuild: {substitute: {APPS: apps}}", "commonMetadata: {labels: {changes: its-own-source}}"),
		"root/apps.yaml": kustomization("apps", "'./${APPS}'"),
		"apps/a.yaml":    configMap("a", "key: old"),
	})
	repo.edit(files{"apps/a.yaml": configMap("a", "key: new")})
	p := repo.plan(0)
	expectChanges(t, p, "apps: update ConfigMap a")
	expectEqual(t, "units", len(p.Units), 2)
	expectEqual(t, "origin", configMapChange(t, p, "a").Origin, "apps/a.yaml:2")
}

func TestGitRepositoryRefsIncludesAndIgnores(t *testing.T) {
	repo := newRepository(t, files{"apps/own.yaml": configMap("own", ""), "apps/draft.yaml": "not a manifest"})
	other := repo.Sibling(t, "other.git", files{"deploy/a.yaml": configMap("a", "version: one")})
	other.Git(t, "tag", "v1.0.0")
	first := other.Head(t)
	other.Commit(t, files{"deploy/a.yaml": configMap("a", "version: two")})
	other.Git(t, "tag", "v1.1.0")
	other.Commit(t, files{"deploy/a.yaml": configMap("a", "version: tip")})
	refs := map[string]string{"branch": "main", "tag": "v1.0.0", "semver": "'1.x'", "commit": first, "name": "refs/tags/v1.1.0"}
	units := fluxSource("GitRepository", "both", "url: '"+ownURL+"'", "ignore: '/apps/draft.yaml'", "include: [{repository: {name: tag}, fromPath: deploy, toPath: apps/included}]") +
		kustomization("both", "./apps", "sourceRef: {kind: GitRepository, name: both}")
	for field, value := range refs {
		units += fluxSource("GitRepository", field, "url: 'https://git.invalid/other.git'", "ref: {"+field+": "+value+"}") +
			kustomization(field, "./deploy", "sourceRef: {kind: GitRepository, name: "+field+"}")
	}
	repo.Commit(t, files{"root/units.yaml": units})

	got := repo.render("--offline", "--mirror", "https://git.invalid/other.git="+other.Dir)
	for unit, want := range map[string]string{"branch": "tip", "tag": "one", "semver": "two", "commit": "one", "name": "two", "both": "one"} {
		expectEqual(t, unit, data(got["Kustomization/flux-system/"+unit], "a", "version"), want)
	}
	expectEqual(t, "the objects of the repository with an include", len(got["Kustomization/flux-system/both"]), 2)
}

func TestArtifactGenerator(t *testing.T) {
	generator := object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "namespace: flux-system, name: all", spec(
		"sources: [{alias: repo, kind: GitRepository, name: flux-system}]",
		`artifacts: [{name: apps, copy: [{from: "@repo/apps/**", to: "@artifact/", exclude: ["*.draft.yaml"]}, {from: "@repo/more/b.yaml", to: "@artifact/renamed.yaml"}]},
		  {name: chart, copy: [{from: "@repo/chart/**", to: "@artifact/"}, {from: "@repo/more/values.yaml", to: "@artifact/values.yaml", strategy: Merge}]}]`))
	repo := newRepository(t, withChart("1.0.0", files{
		"root/units.yaml": strings.ReplaceAll(generator, "\t", " ") + kustomization("apps", "./", "sourceRef: {kind: ExternalArtifact, name: apps}") +
			helmRelease("shop", "chartRef: {kind: ExternalArtifact, name: chart}"),
		"apps/deep/a.yaml": configMap("a", ""), "apps/c.draft.yaml": configMap("c", ""),
		"more/b.yaml": configMap("b", "key: old"), "more/values.yaml": "limits: {cpu: 4}",
	}))
	got := repo.render()
	expectEqual(t, "objects", len(got["Kustomization/flux-system/apps"]), 2)
	expectEqual(t, "merged values", data(got["HelmRelease/flux-system/shop"], "shop", "limits"), `{"cpu":4,"memory":"1Gi"}`)

	repo.edit(files{"more/b.yaml": configMap("b", "key: new")})
	p := repo.plan(0)
	expectChanges(t, p, "apps: update ConfigMap b")
	expectEqual(t, "origin", configMapChange(t, p, "b").Origin, "more/b.yaml:2")
}

func TestHelmReleaseOptions(t *testing.T) {
	repo := newRepository(t, withChart("1.0.0", files{
		"chart/crds/crd.yaml": object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: carts.shop.invalid", spec("group: shop.invalid", "scope: Cluster", "names: {kind: Cart}")),
		"chart/prod.yaml":     "{greeting: from-a-file, tag: '3'}",
		"root/units.yaml": fluxSource("HelmChart", "shop", "chart: ./chart", ownSource, "valuesFiles: [chart/values.yaml, chart/prod.yaml]") +
			helmRelease("referenced", "chartRef: {kind: HelmChart, name: shop}") +
			helmRelease("patched", ownChart, "install: {crds: Skip}", `postRenderers: [{kustomize: {patches: [{target: {kind: ConfigMap}, patch: '[{"op": "add", "path": "/data/greeting", "value": "patched"}]'}]}}]`),
	}))
	got := repo.render()
	referenced, patched := got["HelmRelease/flux-system/referenced"], got["HelmRelease/flux-system/patched"]
	expectEqual(t, "valuesFiles", data(referenced, "referenced", "greeting"), "from-a-file")
	expectEqual(t, "postRenderers", data(patched, "patched", "greeting"), "patched")
	expectEqual(t, "objects with and without the CRD", []int{len(referenced), len(patched)}, []int{3, 2})
}

func TestValuesFromOutside(t *testing.T) {
	app := func(replicas string) string {
		return configMap("app", `domain: "${DOMAIN}", replicas: "n`+replicas+`"`)
	}
	repo := newRepository(t, files{
		"root/units.yaml": kustomization("apps", "./apps", "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}"),
		"apps/app.yaml":   app("1"),
		"cluster.yaml":    configMap("settings", "DOMAIN: from-the-snapshot"),
	})
	t.Run("a missing value is listed, and fails nothing", func(t *testing.T) {
		u := repo.units()["apps"]
		expectEqual(t, "the unit", []any{u.Opened, u.Missing}, []any{true, []string{"ConfigMap flux-system/settings"}})
		p := clitest.JSON[plan.Plan](t, clitest.Want(t, repo.run("plan", "-R", "root", "-o", "json", "--snapshot", snapshotOf(t, configMap("app", "domain: live, replicas: n1"))), 0))
		expectEqual(t, "possibly changed", configMapChange(t, p, "app").UnknownPaths, []string{"data.domain"})
	})
	t.Run("the snapshot gives it", func(t *testing.T) {
		expectEqual(t, "domain", data(repo.render("--snapshot", "cluster.yaml")["Kustomization/flux-system/apps"], "app", "domain"), "from-the-snapshot")
	})
	t.Run("a unit that is opened later gives it, and wins", func(t *testing.T) {
		repo.edit(files{"root/z.yaml": kustomization("z", "./z"), "z/more.yaml": kustomization("deeper", "./settings"), "settings/s.yaml": configMap("settings", "DOMAIN: from-the-tree")})
		expectEqual(t, "domain", data(repo.render("--snapshot", "cluster.yaml")["Kustomization/flux-system/apps"], "app", "domain"), "from-the-tree")
	})
}

func snapshotOf(t *testing.T, manifests string) string {
	t.Helper()
	return clitest.Files(t, files{"cluster.yaml": manifests}) + "/cluster.yaml"
}

func TestEncryptedValuesAreTracedAndNeverShown(t *testing.T) {
	key, err := os.ReadFile("../../examples/sops/example.agekey")
	if err != nil {
		t.Fatal(err)
	}
	_, recipient, _ := strings.Cut(string(key), "public key: ")
	recipient, _, _ = strings.Cut(recipient, "\n")
	encrypted := func(password string) string {
		return runTool(t, clitest.Command{Stdin: object("v1", "Secret", "namespace: flux-system, name: secrets", "stringData: {PASSWORD: "+password+"}")}, "sops",
			"encrypt", "--age", recipient, "--encrypted-regex", "^stringData$", "--filename-override", "secret.yaml")
	}
	repo := newRepository(t, withChart("1.0.0", files{
		"root/units.yaml": kustomization("secrets", "./secrets", "decryption: {provider: sops}") +
			kustomization("apps", "./apps", "postBuild: {substituteFrom: [{kind: Secret, name: secrets}]}"),
		"secrets/secret.yaml": encrypted("first-password"),
		"apps/release.yaml":   helmRelease("shop", ownChart, `values: {greeting: "${PASSWORD}"}`),
		"key.agekey":          string(key),
	}))
	expectChanges(t, repo.plan(0))

	repo.edit(files{"secrets/secret.yaml": encrypted("second-password")})
	expectEqual(t, "with no key", configMapChange(t, repo.plan(0), "shop").UnknownPaths, []string{"data.greeting"})
	expectEqual(t, "with the key", configMapChange(t, repo.plan(0, "--decryption-key", "key.agekey"), "shop").ChangedPaths, []string{"data.greeting"})
	for _, format := range formats {
		if output := repo.run("plan", "-R", "root", "--base", "HEAD", "--decryption-key", "key.agekey", "--full", "-o", format).Output(); strings.Contains(output, "-password") {
			t.Errorf("%s shows the password:\n%s", format, output)
		}
	}
	if found := systemGrep(t, "[dt]-password", clitest.Home(t)); found != "" {
		t.Errorf("the cache holds the password: %s", found)
	}
}

func systemGrep(t *testing.T, pattern, dir string) string {
	t.Helper()
	return clitest.Command{Binary: systemTool(t, "grep")}.Run(t, "-rl", pattern, dir).Output()
}

func TestDeletingAUnitFollowsItsOwnRules(t *testing.T) {
	gitSync := func(name, policy string) string {
		return object("gitopsctl.io/v1alpha1", "GitSync", "namespace: flux-system, name: "+name, spec("source: {url: '"+ownURL+"', path: "+name+"}", "deletionPolicy: "+policy))
	}
	content := withChart("1.0.0", files{
		"root/stays.yaml": configMap("stays", ""),
		"root/units.yaml": kustomization("pruning", "./pruning") + kustomization("keeping", "./keeping", "prune: false") +
			kustomization("orphaning", "./orphaning", "deletionPolicy: Orphan") + kustomization("suspended", "./suspended", "suspend: true") +
			gitSync("deleting", "Delete") + gitSync("leaving", "Orphan") + application("plain", argoSource("plain")) +
			strings.Replace(application("cascading", argoSource("cascading")), "name: cascading", "name: cascading, finalizers: [resources-finalizer.argocd.argoproj.io]", 1),
		"pruning/more.yaml": helmRelease("shop", ownChart) + claim("data", "1Gi") +
			object("v1", "ConfigMap", "name: marked, annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}"),
	})
	for _, name := range []string{"pruning", "keeping", "orphaning", "suspended", "deleting", "leaving", "plain", "cascading"} {
		content[name+"/a.yaml"] = configMap(name+"-a", "")
	}
	repo := newRepository(t, content)
	repo.edit(files{"root/units.yaml": "# none\n"})
	p := repo.plan(4)
	expectChanges(t, p,
		"cascading: delete ConfigMap cascading-a", "deleting: delete ConfigMap deleting-a", "keeping: release ConfigMap keeping-a", "leaving: release ConfigMap leaving-a",
		"orphaning: release ConfigMap orphaning-a", "plain: release ConfigMap plain-a",
		"pruning: delete ConfigMap pruning-a", "pruning: delete PersistentVolumeClaim data", "pruning: release ConfigMap marked",
		"shop: delete ConfigMap shop", "shop: delete Deployment shop", "suspended: release ConfigMap suspended-a")
	clitest.WantIn(t, findingsOf(p), "warn data: it is pruned, and the data in the claim's volume is lost", "hold data: ")
	if slices.ContainsFunc(p.Units, func(u plan.NestedUnit) bool { return !u.Deleted }) {
		t.Errorf("a unit is not marked as deleted: %+v", p.Units)
	}
}

func TestAnObjectThatMovesBetweenUnitsIsNotDeleted(t *testing.T) {
	repo := newRepository(t, files{
		"root/units.yaml": kustomization("a", "./a") + kustomization("b", "./b"),
		"a/all.yaml":      configMap("a", "") + claim("data", "1Gi"), "b/all.yaml": configMap("b", ""),
	})
	repo.edit(files{"a/all.yaml": configMap("a", ""), "b/all.yaml": configMap("b", "") + claim("data", "1Gi")})
	expectChanges(t, repo.plan(0))
}

func TestAValueThatTheCommitRemovesIsNotTakenFromTheCluster(t *testing.T) {
	units := kustomization("apps", "./apps", "postBuild: {substitute: {OTHER: x}, substituteFrom: [{kind: ConfigMap, name: settings, optional: true}]}")
	settings := configMap("settings", "SIZE: big")
	repo := newRepository(t, files{"root/all.yaml": units + settings, "apps/a.yaml": configMap("a", "size: '${SIZE:=small}'")})
	repo.edit(files{"root/all.yaml": units})
	diff := configMapChange(t, repo.plan(0, "--snapshot", snapshotOf(t, settings)), "a").Diff
	expectEqual(t, "the change", diff, []plan.FieldDiff{{Path: "data.size", Before: "big", After: "small"}})
}

func TestAnArtifactForEachDirectoryOfAPattern(t *testing.T) {
	generator := object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "namespace: flux-system, name: all", spec(
		"sources: [{alias: repo, kind: GitRepository, name: flux-system}]", `pathPattern: "@repo/apps/{app}"`,
		`artifacts: [{name: "app-{app}", copy: [{from: "@repo/apps/{app}/**", to: "@artifact/"}, {from: "@repo/common.tgz", to: "@artifact/common", strategy: Extract}]}]`))
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	packed := tar.NewWriter(zipped)
	if err := errors.Join(packed.AddFS(fstest.MapFS{"c.yaml": {Data: []byte(configMap("common", ""))}}), packed.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	repo := newRepository(t, files{
		"root/units.yaml": generator + kustomization("shop", "./", "sourceRef: {kind: ExternalArtifact, name: app-shop}") +
			kustomization("gone", "./", "sourceRef: {kind: ExternalArtifact, name: app-gone}"),
		"apps/Shop/a.yaml": configMap("shop", ""), "apps/blog/a.yaml": configMap("blog", ""), "common.tgz": archive.String(),
	})
	got := slices.Sorted(maps.Keys(repo.render()["Kustomization/flux-system/shop"]))
	expectEqual(t, "objects", got, []string{"ConfigMap flux-system/common", "ConfigMap flux-system/shop"})
	clitest.WantIn(t, repo.units()["gone"].Reason, "no known ArtifactGenerator makes")
}

func TestARandomValueOfAChartIsNoChange(t *testing.T) {
	repo := newRepository(t, withChart("1.0.0", files{
		"root/units.yaml":             helmRelease("shop", ownChart),
		"chart/templates/random.yaml": configMap("random", "token: '{{ randAlphaNum 20 }}', greeting: '{{ .Values.greeting }}'"),
	}))
	expectChanges(t, repo.plan(0))
	repo.edit(files{"root/units.yaml": helmRelease("shop", ownChart, "values: {greeting: hi}")})
	expectEqual(t, "paths", configMapChange(t, repo.plan(0), "random").ChangedPaths, []string{"data.greeting"})
}

func TestAnUpgradeOfTheOperatingSystemIsNotAllowedUnseen(t *testing.T) {
	upgrade := func(version string) string {
		return object("tuppr.home-operations.com/v1alpha1", "TalosUpgrade", "name: talos", spec("talos: {version: "+version+"}"))
	}
	repo := newRepository(t, files{"root/units.yaml": kustomization("system", "./system"), "system/talos.yaml": upgrade("v1.11.0")})
	repo.edit(files{"system/talos.yaml": upgrade("v1.12.0")})
	expectEqual(t, "forecast", repo.plan(4).Forecast.Verdict, plan.ForecastUnknown)
}
