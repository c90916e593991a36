package bootstrap

import (
	"testing"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/gate"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
)

func TestOnlyTheAdoptionOfTheControllerIsApproved(t *testing.T) {
	manifests, err := New("image", api.GitSyncSpec{})
	if err != nil {
		t.Fatal(err)
	}
	controller := plan.Ref{Group: "apps", Kind: "Deployment", Namespace: api.SystemNamespace, Name: "gitopsctl-controller"}
	adoption := plan.Finding{Policy: gate.ConfigurationPolicy, Level: plan.Hold, Object: controller}
	labels := []string{fieldpath.Key("metadata.labels", api.UnitNameLabel)}
	for name, c := range map[string]struct {
		finding plan.Finding
		change  plan.Change
		paths   []string
		notes   []string
		want    bool
	}{
		"a warning":                {finding: plan.Finding{Policy: "any", Level: plan.Warn}, change: plan.Change{Action: plan.Create}, want: true},
		"a reboot":                 {finding: plan.Finding{Policy: "builtin.node_disruption", Level: plan.Hold, Object: controller}},
		"a ConfigMap of policies":  {finding: plan.Finding{Policy: gate.ConfigurationPolicy, Level: plan.Hold, Object: plan.Ref{Kind: "ConfigMap"}}},
		"findings that may be cut": {finding: adoption, notes: []string{"this plan is abridged to fit a status; gitopsctl plan shows all of it"}},
		"a deletion":               {finding: adoption, change: plan.Change{Action: plan.Delete}},
		"another image":            {finding: adoption, paths: []string{"spec.template.spec.containers[0].image"}},
	} {
		changes := []plan.Change{{Object: controller, Action: plan.Update, ChangedPaths: append(c.paths, labels...)}, c.change}
		if got := manifests.OnlyAdopts(&plan.Plan{Changes: changes, Findings: []plan.Finding{adoption, c.finding}, Notes: c.notes}); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
