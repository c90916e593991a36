package bootstrap

import (
	"testing"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/gate"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

func TestOnlyTheAdoptionOfTheControllerIsApproved(t *testing.T) {
	manifests, err := New("image", api.GitSyncSpec{})
	if err != nil {
		t.Fatal(err)
	}
	controller := plan.Ref{Group: "apps", Kind: "Deployment", Namespace: api.SystemNamespace, Name: "gitopsctl-controller"}
	adoption := plan.Finding{Policy: gate.ConfigurationPolicy, Level: plan.Hold, Object: controller}
	for name, c := range map[string]struct {
		other plan.Finding
		notes []string
		want  bool
	}{
		"a warning":                {other: plan.Finding{Policy: "any", Level: plan.Warn}, want: true},
		"a reboot":                 {other: plan.Finding{Policy: "builtin.node_disruption", Level: plan.Hold, Object: controller}},
		"a ConfigMap of policies":  {other: plan.Finding{Policy: gate.ConfigurationPolicy, Level: plan.Hold, Object: plan.Ref{Kind: "ConfigMap"}}},
		"findings that may be cut": {other: adoption, notes: []string{"this plan is abridged to fit a status; gitopsctl plan shows all of it"}},
	} {
		if got := manifests.OnlyAdopts(&plan.Plan{Findings: []plan.Finding{adoption, c.other}, Notes: c.notes}); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
