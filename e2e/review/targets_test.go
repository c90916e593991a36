package review

import (
	"regexp"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

type fleetPlan struct {
	FormatVersion int
	Plans         []struct {
		Name string
		plan.Plan
	}
	Errors []struct{ Name, Message string }
}

// fleet has the example's targets file, and a last commit that changes the pull
// secret in a base that prod (OpenShift 4.6) and staging (4.7.13) share.
func fleet(t *testing.T) (repo *gittest.Repo, base string) {
	t.Helper()
	repo = gittest.New(t, map[string]string{
		"base/kustomization.yaml":             "resources: [pull-secret.yaml]\n",
		"base/pull-secret.yaml":               pullSecret(t, "old-example-token"),
		"clusters/prod/kustomization.yaml":    "resources: [../../base]\n",
		"clusters/staging/kustomization.yaml": "resources: [../../base]\n",
		"clusters/lab/a.yaml":                 configMap("default", "lab", "x"),
		"snapshots/prod.json":                 oldOpenShift(t),
		"snapshots/staging.json":              strings.ReplaceAll(oldOpenShift(t), "4.6.17", "4.7.13"),
		"targets.yaml":                        projectFile(t, "examples/ci/targets.yaml") + "  - {name: lab, path: clusters/lab}\n",
	})
	base = repo.Head(t)
	repo.Commit(t, map[string]string{"base/pull-secret.yaml": pullSecret(t, "new-example-token")})
	return repo, base
}

func TestTargetsJudgeEachClusterByItsVersion(t *testing.T) {
	repo, base := fleet(t)
	args := []string{"--targets", "targets.yaml", "--base", base}

	text := planIn(t, repo, args...)
	clitest.Want(t, text, 4, "HELD: Affects 2 of 3 clusters. On prod: Reboots 3 nodes", "3 clusters: 1 held, 1 allowed, 1 unchanged.")
	if !regexp.MustCompile(`\nCLUSTER .*\nprod +held .*blocked.*\nstaging +allowed .*\n\n`).MatchString(text.Stdout) {
		t.Errorf("no table of the affected clusters in %s", text)
	}

	// From another folder, and from a URL, the paths mean the same.
	for _, source := range [][]string{nil, {repo.FileURL()}} {
		got := parse[fleetPlan](t, clitest.Run(t, "", append([]string{"plan", "--targets", repo.Dir + "/targets.yaml", "--base", base, "-o", "json"}, source...)...), 4)
		var verdicts []string
		for _, p := range got.Plans {
			verdicts = append(verdicts, p.Name+" "+string(p.Verdict)+" "+string(p.Forecast.Verdict))
		}
		if got.FormatVersion != 1 || strings.Join(verdicts, ", ") != "prod held blocked, staging allowed none, lab allowed none" {
			t.Errorf("%v: version %d, %q", source, got.FormatVersion, verdicts)
		}
	}
}

func TestTargetsGiveTheWorstExitCode(t *testing.T) {
	repo, base := fleet(t)
	args := []string{"--targets", "targets.yaml", "--policy", clitest.Files(t, map[string]string{"p.rego": denyForbidden}), "--detailed-exitcode", "--base"}
	clitest.Want(t, planIn(t, repo, append(args, "HEAD")...), 0, "No changes in 3 clusters")

	clitest.WriteFiles(t, repo.Dir, map[string]string{"clusters/lab/a.yaml": configMap("default", "lab", "y")})
	clitest.Want(t, planIn(t, repo, append(args, "HEAD")...), 2)
	clitest.Want(t, planIn(t, repo, append(args, base)...), 4)

	clitest.WriteFiles(t, repo.Dir, map[string]string{"clusters/lab/b.yaml": configMap("default", "forbidden", "y")})
	clitest.Want(t, planIn(t, repo, append(args, base)...), 3)

	clitest.WriteFiles(t, repo.Dir, map[string]string{"snapshots/staging.json": "{"})
	got := parse[fleetPlan](t, planIn(t, repo, append(args, base, "-o", "json")...), 1)
	if len(got.Plans) != 2 || len(got.Errors) != 1 || got.Errors[0].Name != "staging" || !strings.Contains(got.Errors[0].Message, "staging.json") {
		t.Errorf("got %d plans, and the errors %v", len(got.Plans), got.Errors)
	}
}

func TestOnlyATargetWithAContextReachesACluster(t *testing.T) {
	c := sandboxtest.Shared(t)
	ns := c.Namespace(t)
	c.Apply(t, configMap(ns, "a", "live"))
	context := strings.TrimSpace(c.Kubectl(t, "config", "current-context"))
	dir := clitest.Files(t, map[string]string{
		"app/a.yaml":   configMap(ns, "a", "git"),
		"targets.yaml": "- {name: live, path: app, context: " + context + "}\n- {name: none, path: app}\n- {name: typo, path: app, context: nowhere}\n",
	})
	got := parse[fleetPlan](t, clitest.Run(t, c.Kubeconfig, "plan", "--targets", dir+"/targets.yaml", "-o", "json"), 1)
	if len(got.Plans) != 2 || len(got.Errors) != 1 || !strings.Contains(got.Errors[0].Message, "nowhere") {
		t.Fatalf("got %d plans, and the errors %v", len(got.Plans), got.Errors)
	}
	expectChanges(t, got.Plans[0].Plan, "update a data.key")
	expectChanges(t, got.Plans[1].Plan, "create a")
}

func TestTargetsRefuseFlagsThatTheFileSets(t *testing.T) {
	repo, _ := fleet(t)
	for _, flag := range []string{"--snapshot", "--context", "--path"} {
		clitest.Want(t, planIn(t, repo, "--targets", "targets.yaml", flag, "x"), 1, flag, "--targets")
	}
}

func TestAnOldSnapshotDrawsAWarning(t *testing.T) {
	snapshot := clitest.Run(t, sandboxtest.Shared(t).Kubeconfig, "snapshot")
	clitest.Want(t, snapshot, 0)
	old := regexp.MustCompile(`"time": ?"[^"]+"`).ReplaceAllString(snapshot.Stdout, `"time":"2020-01-02T03:04:05Z"`)
	dir := clitest.Files(t, map[string]string{"app/a.yaml": configMap("default", "a", "x"), "old.json": old})
	clitest.Want(t, clitest.Command{Dir: dir}.Run(t, "plan", "app", "--snapshot", "old.json"), 0, "Warning: The snapshot is", "2020-01-02 03:04 UTC")
}
