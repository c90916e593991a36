package policies_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

func effectsOf(t *testing.T, result string) ([]forecast.Effect, error) {
	t.Helper()
	set := load(t, withPolicies(files{"d.rego": `package gitopsctl.disruptors.agent
kinds := [{"group": "", "kind": "Secret"}]
result := ` + result}))
	secret := forecast.Change{
		InputChange: plan.InputChange{
			Change: plan.Change{Object: plan.Ref{Kind: "Secret", Name: "agent"}, Action: plan.Create},
			After:  plan.Manifest{"data": map[string]any{"key": "(secret)"}},
		},
		New: &unstructured.Unstructured{Object: map[string]any{"data": map[string]any{"key": "hunter2"}}},
	}
	return set.Disruptors()[0].Effects(t.Context(), nil, []forecast.Change{{InputChange: sample().Changes[0]}, secret})
}

func TestDisruptorSeesOnlyItsKindsMasked(t *testing.T) {
	effects, err := effectsOf(t, `{"action": "drain", "message": input.after.data.key, "maxUnavailable": "25%",
		"nodeSelector": {"matchLabels": {"agent": "yes"}}} if input.before == null`)
	if err != nil || len(effects) != 1 {
		t.Fatalf("effects are %+v, %v", effects, err)
	}
	e := effects[0]
	if e.Object.Name != "agent" || e.Action != plan.NodeDrain || e.Message != "(secret)" ||
		e.MaxUnavailable.String() != "25%" || e.Nodes.String() != "agent=yes" || e.Pool != "disruptors.agent" {
		t.Errorf("the effect is %+v", e)
	}
}

func TestDisruptorMayHaveNothingToSay(t *testing.T) {
	if effects, err := effectsOf(t, `{"action": "drain"} if input.action == "delete"`); err != nil || len(effects) != 0 {
		t.Errorf("effects are %+v, %v", effects, err)
	}
}

func TestDisruptorsBadResults(t *testing.T) {
	for result, want := range map[string]string{
		`"reboot"`:             "wrong type",
		`null`:                 "wrong type",
		`{}`:                   "its action is",
		`{"action": "bounce"}`: `"bounce"`,
		`{"action": "drain", "nodeSelector": {"agent": "yes"}}`:                                      "nodeSelector.agent",
		`{"action": "drain", "nodeSelector": {"matchExpressions": [{"key": "a", "operator": "?"}]}}`: "operator",
	} {
		_, err := effectsOf(t, result)
		wantError(t, err, "disruptors.agent", "Secret agent", "p/d.rego:3", want)
	}
}
