package disruption_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/updater"
	"github.com/gitopsctl/gitopsctl/sources"
)

// denyBlockers names each pod that blocks a drain.
type denyBlockers struct{}

func (denyBlockers) Order(context.Context, *plan.Input) ([]plan.Edge, error) { return nil, nil }

func (denyBlockers) Check(_ context.Context, input *plan.Input) (findings []plan.Finding, _ error) {
	for _, blocker := range input.Forecast.Blockers {
		if blocker.Pod.Name != "" {
			findings = append(findings, plan.Finding{Policy: "blockers", Level: plan.Deny, Message: blocker.Pod.String() + " is in the way"})
		}
	}
	return findings, nil
}

func TestAGateSeesTheWholeForecastAndATenantDoesNot(t *testing.T) {
	o := start(t, updater.Options{Version: "4.18.5"})
	o.runWeb(t)
	o.Apply(t, budget(o.unit, 0))
	const tenant = "tenant"
	o.Kubectl(t, "create", "clusterrole", o.unit, "--verb=*", "--resource=machineconfigs.machineconfiguration.openshift.io")
	o.Kubectl(t, "create", "clusterrolebinding", o.unit, "--clusterrole", o.unit, "--user", tenant)

	e, err := engine.New(o.Config, engine.Options{Gate: denyBlockers{}})
	if err != nil {
		t.Fatal(err)
	}
	source, err := sources.Open(files(t, kernelArgument("tenants", "worker", "t")), sources.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p, err := e.Plan(t.Context(), engine.Request{Source: source, User: tenant})
	if err != nil {
		t.Fatal(err)
	}
	shown, _ := json.Marshal(p)
	if p.Verdict != plan.Denied || strings.Contains(string(shown), o.unit) || strings.Contains(string(shown), "web") {
		t.Errorf("want a denial that names nothing in %s, got %s", o.unit, shown)
	}
}
