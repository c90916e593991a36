package tree

import (
	"os"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

var formats = []string{"text", "json", "markdown", "html", "sarif", "github"}

func TestWhatWillFailOrLoseDataIsFlagged(t *testing.T) {
	app := func(selector, size string) files {
		return files{
			"plain/a.yaml": deployment("web", selector, "web:1") + claim("data", size), "forced/a.yaml": deployment("forced", selector, "web:1"),
			"suspended/a.yaml": configMap("held-back", "key: "+selector),
		}
	}
	repo := newRepository(t, app("one", "10Gi"))
	repo.Commit(t, files{"root/units.yaml": kustomization("plain", "./plain") + kustomization("forced", "./forced", "force: true") + kustomization("suspended", "./suspended", "suspend: true")})
	repo.edit(app("two", "5Gi"))
	p := repo.plan(0)
	expectChanges(t, p, "forced: replace Deployment forced", "plain: update Deployment web", "plain: update PersistentVolumeClaim data", "suspended: update ConfigMap held-back")
	expectEqual(t, "findings", len(p.Findings), 3)
	for _, format := range formats {
		clitest.Want(t, repo.run("plan", "-R", "root", "--base", "HEAD", "-o", format), 0, "is immutable", "a volume cannot be made smaller", "is suspended")
	}
}

func TestOnlyNewWarningsAreShown(t *testing.T) {
	budget := object("policy/v1", "PodDisruptionBudget", "namespace: default, name: web", spec("minAvailable: 1", "selector: {matchLabels: {app: web}}"))
	web := func(replicas string) string {
		return strings.Replace(deployment("web", "web", "web:1"), "spec: {", "spec: {replicas: "+replicas+", ", 1)
	}
	repo := newRepository(t, files{"root/units.yaml": kustomization("apps", "./apps"), "apps/web.yaml": web("2") + budget, "apps/a.yaml": configMap("a", "key: old")})
	repo.edit(files{"apps/web.yaml": web("1") + budget})
	clitest.WantIn(t, findingsOf(repo.plan(0)), "warn web: ")

	repo.Commit(t, nil)
	repo.edit(files{"apps/a.yaml": configMap("a", "key: new")})
	expectEqual(t, "findings of a later commit", findingsOf(repo.plan(0)), "")
}

func TestAChartUpgradeAcrossClusters(t *testing.T) {
	content := withChart("1.0.0", files{"apps/release.yaml": helmRelease("shop", ownChart, "values: {tag: '1.0', greeting: '${GREETING}'}")})
	content["root/units.yaml"] = kustomization("apps", "./apps", "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}")
	content["targets.yaml"] = "- {name: east, path: root, variables: {GREETING: east}}\n- {name: west, path: root, variables: {GREETING: west}}\n"
	repo := newRepository(t, content)
	repo.edit(withChart("2.0.0", files{"apps/release.yaml": strings.Replace(content["apps/release.yaml"], "'1.0'", "'1.1'", 1)}))
	run := func(args ...string) string {
		return clitest.Want(t, repo.run(append([]string{"plan", "-R", "--targets", "targets.yaml", "--base", "HEAD"}, args...)...), 0).Stdout
	}
	for _, format := range []string{"text", "markdown", "html"} {
		output := run("-o", format)
		clitest.WantIn(t, output, "Affects 2 of 2 clusters", "Versions", "2.0.0", "Changes in HelmRelease", "the same as on east", "with no change but a chart")
		expectEqual(t, format+": diffs of the image, and of the chart's label", []int{strings.Count(output, "containers[0].image"), strings.Count(output, "helm.sh/chart")}, []int{1, 0})
	}
	for _, format := range []string{"sarif", "github"} {
		clitest.WantIn(t, run("-o", format), "chart shop: 1.0.0 → 2.0.0", "image registry.invalid/shop: 1.0 → 1.1", "Changes in HelmRelease flux-system/shop")
	}
	expectEqual(t, "labels with --full", strings.Count(run("--full"), "helm.sh/chart"), 4)

	repo.edit(files{"chart/templates/new.yaml": configMap("new", "greeting: '{{ .Values.greeting }}'")})
	clitest.WantIn(t, run(), "greeting: east", "greeting: west")
}

func TestEachDestinationHasItsOwnForecastAndVerdict(t *testing.T) {
	machineConfig := func(argument string) string {
		return object("machineconfiguration.openshift.io/v1", "MachineConfig", "name: tuning, labels: {machineconfiguration.openshift.io/role: worker}", spec("kernelArguments: ["+argument+"]"))
	}
	snapshot, err := os.ReadFile("../../examples/first-plan/cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	repo := newRepository(t, files{
		"root/apps.yaml": application("nodes", argoSource("nodes"), "destination: {server: 'https://edge.invalid'}") + application("web", argoSource("web")) +
			object("v1", "Secret", "namespace: argocd, name: edge, labels: {argocd.argoproj.io/secret-type: cluster}", "stringData: {name: edge, server: 'https://edge.invalid'}"),
		"nodes/a.yaml": machineConfig("old"), "web/a.yaml": configMap("web", "key: old"),
		"edge.yaml": string(snapshot), "targets.yaml": "[{name: hub, path: root}, {name: edge, snapshot: edge.yaml}]",
	})
	repo.edit(files{"nodes/a.yaml": machineConfig("new"), "web/a.yaml": configMap("web", "key: new")})

	var got []string
	for _, p := range clitest.JSON[struct {
		Plans []struct {
			Name string
			plan.Plan
		}
	}](t, clitest.Want(t, repo.run("plan", "-R", "--targets", "targets.yaml", "--base", "HEAD", "-o", "json"), 4)).Plans {
		got = append(got, p.Name+" "+string(p.Verdict)+" "+string(p.Forecast.Verdict))
	}
	expectEqual(t, "plans", got, []string{"hub allowed none", "edge held blocked"})

	// With no targets file, the one plan must not hide the other cluster.
	p := repo.plan(4)
	expectChanges(t, p, "nodes: update MachineConfig tuning", "web: update ConfigMap web")
	expectEqual(t, "verdicts", []any{p.Verdict, p.Forecast.Verdict, repo.units()["nodes"].Cluster}, []any{plan.Held, plan.ForecastUnknown, "edge"})
}

func TestTheExamplesAreHeldAsTheirReadmesSay(t *testing.T) {
	for _, tool := range []string{"flux", "argo"} {
		repo := newRepository(t, nil)
		if err := os.CopyFS(repo.Dir+"/examples", os.DirFS("../../examples")); err != nil {
			t.Fatal(err)
		}
		repo.Commit(t, nil)
		readme, err := os.ReadFile("../../examples/" + tool + "/README.md")
		if err != nil {
			t.Fatal(err)
		}
		_, script, _ := strings.Cut(string(readme), "```sh\n")
		script, _, _ = strings.Cut(script, "```")
		shell := clitest.Command{Binary: systemTool(t, "sh"), Dir: repo.Dir, Env: []string{"PATH=" + os.Getenv("PATH")}}
		clitest.Want(t, shell.Run(t, "-ec", strings.ReplaceAll(script, "gitopsctl ", "'"+clitest.Binary(t)+"' ")), 4,
			"2 units: 2 opened", "HELD: Reboots 3 nodes", "stuck at worker-2", "hugepages=512 → hugepages=1024")
	}
}
