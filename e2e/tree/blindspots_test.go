package tree

import (
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

func TestAChangeThatTheObjectsDoNotShowMakesTheForecastUnknown(t *testing.T) {
	const unread = "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}"
	guarded := "{{ if eq .Values.mode \"fast\" }}\n" + configMap("tuning", "key: OLD") + "{{ end }}"
	// In each case, the commit replaces OLD with NEW.
	for name, c := range map[string]struct {
		content files
		args    []string
		want    string
	}{
		"a missing value in a condition": {content: files{
			"root/units.yaml": kustomization("apps", "./apps", unread), "chart/templates/guarded.yaml": guarded,
			"apps/shop.yaml": helmRelease("shop", ownChart, "values: {mode: '${MODE}', tag: OLD}"),
		}, want: "its chart may make other objects"},
		"a missing value in a condition, and another in a field": {content: files{
			"root/units.yaml": kustomization("apps", "./apps", unread), "chart/templates/guarded.yaml": guarded,
			"apps/shop.yaml": helmRelease("shop", ownChart, "values: {mode: '${MODE}', greeting: '${GREETING}'}"),
		}, want: "its chart may make other objects"},
		"the second of two definitions": {content: files{
			"root/units.yaml": kustomization("a", "./a") + kustomization("b", "./b"),
			"a/shop.yaml":     helmRelease("shop", ownChart), "b/shop.yaml": helmRelease("shop", ownChart, "values: {greeting: OLD}"),
		}, want: "defined more than once"},
		"a mirror in the repository": {content: files{
			"root/units.yaml": fluxSource("HelmRepository", "charts", "url: 'https://charts.invalid'") +
				helmRelease("db", "chart: {spec: {chart: db, version: 1.0.0, sourceRef: {kind: HelmRepository, name: charts}}}"),
			"charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "charts/db/templates/a.yaml": configMap("a", "key: OLD"),
		}, args: []string{"--offline", "--mirror", "https://charts.invalid=./charts"}, want: "the commit changes the mirror"},
	} {
		t.Run(name, func(t *testing.T) {
			repo := newRepository(t, withChart("1.0.0", c.content))
			expectEqual(t, "with no change", repo.plan(0, c.args...).Forecast.Verdict, plan.ForecastNone)
			for file, content := range c.content {
				repo.edit(files{file: strings.ReplaceAll(content, "OLD", "NEW")})
			}
			p := repo.plan(0, c.args...)
			expectEqual(t, "forecast", p.Forecast.Verdict, plan.ForecastUnknown)
			clitest.WantIn(t, findingsOf(p), c.want)
		})
	}
}

func TestAClaimThatGoesWithAnUninstallIsHeld(t *testing.T) {
	for release, want := range map[string]string{
		helmRelease("shop", ownChart, "releaseName: other"):      "will delete PersistentVolumeClaim default/data and create it again",
		helmRelease("shop", ownChart, "storageNamespace: other"): "will delete PersistentVolumeClaim default/data and create it again",
		helmRelease("renamed", ownChart):                         "PersistentVolumeClaim default/data moves to HelmRelease flux-system/renamed",
	} {
		repo := newRepository(t, withChart("1.0.0", files{"root/units.yaml": helmRelease("shop", ownChart), "chart/templates/claim.yaml": claim("data", "1Gi")}))
		repo.edit(files{"root/units.yaml": release})
		clitest.WantIn(t, findingsOf(repo.plan(4)), "hold shop: ", want)
	}
}

func TestARootThatMovesLosesWhatItsNewFolderLacks(t *testing.T) {
	repo := newRepository(t, files{"root/self.yaml": kustomization("flux-system", "./root"), "root/a.yaml": kustomization("a", "./a"), "a/a.yaml": configMap("a", "")})
	moved := kustomization("flux-system", "./other")
	repo.edit(files{"root/self.yaml": moved, "other/self.yaml": moved})
	p := clitest.JSON[plan.Plan](t, repo.run("plan", "-R", "root", "--base", "HEAD", "-o", "json"))
	expectChanges(t, p, "a: delete ConfigMap a")
}

func TestEveryFormatSaysWhatWasNotRead(t *testing.T) {
	repo := newRepository(t, files{"root/units.yaml": kustomization("a", "./a", "postBuild: {substituteFrom: [{kind: Secret, name: settings}]}"), "a/a.yaml": configMap("a", "")})
	for _, format := range formats {
		clitest.Want(t, repo.run("plan", "-R", "root", "--base", "HEAD", "-o", format), 0, "flux-system/settings")
	}
}

func TestAForkIsToldHowToSeeItsOwnChanges(t *testing.T) {
	repo := newRepository(t, files{"root/units.yaml": application("a", argoSource("a")), "a/a.yaml": configMap("a", "key: old")})
	repo.Git(t, "remote", "set-url", "origin", "https://git.invalid/me/fork")
	repo.edit(files{"a/a.yaml": configMap("a", "key: new")})
	clitest.WantIn(t, strings.Join(repo.plan(0, "--offline").Notes, "\n"), "--mirror "+ownURL+"=.")
	expectChanges(t, repo.plan(0, "--offline", "--mirror", ownURL+"=."), "a: update ConfigMap a")
}
