package sources_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
)

// pullToken is in the example's encrypted pull secret.
const pullToken = "example-pull-token"

// The pull request adds an encrypted pull secret through a KSOPS generator in
// an overlay. Its check has no key and no cluster.
func TestIncident3InAPullRequest(t *testing.T) {
	fromExample := func(names ...string) map[string]string {
		files := map[string]string{}
		for _, name := range names {
			files[name] = read(t, example("sops/"+name))
		}
		return files
	}
	before := fromExample("base/kustomization.yaml", "base/banner.yaml")
	before["overlays/prod/kustomization.yaml"] = "resources: [../../base]\n"
	repo := gittest.New(t, before)
	check := func(code int) (p plan.Plan) {
		t.Helper()
		result := clitest.Command{Dir: repo.Dir}.Run(t, "plan", ".", "--path", "overlays/prod", "--base", "HEAD~1", "-o", "json")
		clitest.Want(t, result, code)
		if err := json.Unmarshal([]byte(result.Stdout), &p); err != nil || len(p.Changes) != 1 {
			t.Fatalf("want a plan with one change, got %s", result)
		}
		return p
	}

	repo.Commit(t, fromExample("overlays/prod/kustomization.yaml", "overlays/prod/secret-generator.yaml", "overlays/prod/pull-secret.enc.yaml"))
	held := check(4)
	pullSecret, change := plan.Ref{Kind: "Secret", Namespace: "openshift-config", Name: "pull-secret"}, held.Changes[0]
	if change.Object != pullSecret || change.Origin != "overlays/prod/pull-secret.enc.yaml:1" || !slices.Contains(change.UnknownPaths, `data[".dockerconfigjson"]`) {
		t.Errorf("the change is %+v", change)
	}
	disrupts := func(d plan.Disruption) bool { return d.Object == pullSecret && d.Action.Disrupts() }
	if held.Verdict != plan.Held || !slices.ContainsFunc(held.Forecast.Disruptions, disrupts) {
		t.Errorf("the verdict is %s, and the forecast %+v", held.Verdict, held.Forecast)
	}

	// The next pull request leaves the ciphertext alone, and is not held for it.
	repo.Commit(t, map[string]string{"base/banner.yaml": before["base/banner.yaml"] + "  colour: blue\n"})
	if next := check(0); next.Changes[0].Object.Kind != "ConfigMap" {
		t.Errorf("the change is %+v", next.Changes[0])
	}
}
