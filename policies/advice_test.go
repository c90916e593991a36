package policies_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/policies"
)

func illAdvised(t *testing.T) []plan.Manifest {
	return manifests(t, fmt.Sprintf(app, "web", 1)+`
{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.example.com"},
	"spec": {"service": {"namespace": "shop", "name": "web"}}}
{"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"namespace": "shop", "name": "tidy"},
	"spec": {"jobTemplate": {"spec": {"template": {"spec": {"tolerations": [{"operator": "Exists"}]}}}}}}`)
}

// Built-in policies are given only the kinds and fields that their METADATA lists.
func TestAdviceSeesTheKindsItNeeds(t *testing.T) {
	findings, err := load(t, policies.Options{}).Check(t.Context(), &plan.Input{Objects: illAdvised(t)})
	var got []string
	for _, finding := range findings {
		got = append(got, fmt.Sprint(finding.Level, " ", finding.Policy, " ", finding.Object))
	}
	want := []string{
		"warn builtin.dead_node CronJob shop/tidy",
		"warn builtin.disruption_budget PodDisruptionBudget shop/web",
		"warn builtin.single_backend APIService v1.example.com",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("findings are %q, %v; want %q", got, err, want)
	}
}

func TestAdviceSeesAutoscalers(t *testing.T) {
	for _, scaler := range []string{
		`"kind": "HorizontalPodAutoscaler", "spec": {"minReplicas": 2, "scaleTargetRef": {"kind": "Deployment", "name": "web"}}`,
		`"kind": "ScaledObject", "spec": {"minReplicaCount": 2, "scaleTargetRef": {"name": "web"}}`,
	} {
		objects := append(illAdvised(t), manifests(t, `{"apiVersion": "x/v1", "metadata": {"namespace": "shop", "name": "s"}, `+scaler+"}")...)
		findings, err := load(t, policies.Options{}).Check(t.Context(), &plan.Input{Objects: objects})
		if err != nil || len(findings) != 1 || findings[0].Policy != "builtin.dead_node" {
			t.Errorf("with %s, findings are %+v, %v", scaler, findings, err)
		}
	}
}

func TestAdviceSurvivesMalformedManifests(t *testing.T) {
	set, objects := load(t, policies.Options{}), illAdvised(t)
	var damage func(value any)
	damage = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				damage(item)
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				good := value[key]
				for _, bad := range []any{nil, "(secret)", int64(7), []any{"x"}} {
					value[key] = bad
					if _, err := set.Check(t.Context(), &plan.Input{Objects: slices.Clone(objects)}); err != nil {
						t.Errorf("with %s set to %v: %v", key, bad, err)
					}
				}
				value[key] = good
				damage(good)
			}
		}
	}
	for _, object := range objects {
		damage(object["spec"])
	}
}
