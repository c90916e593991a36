package policies_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/policies"
)

// app is four objects. All apps share a namespace and a label, which is the
// worst case for matching selectors.
const app = `
{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "shop", "name": %[1]q}, "spec": {
	"replicas": %[2]d, "selector": {"matchLabels": {"name": %[1]q}},
	"template": {"metadata": {"labels": {"a-part-of": "shop", "name": %[1]q}}, "spec": {"containers": [{
		"name": "app", "image": "example.com/app:1", "ports": [{"containerPort": 8080}],
		"resources": {"requests": {"cpu": "100m", "memory": "64Mi"}}}]}}}}
{"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"namespace": "shop", "name": %[1]q},
	"spec": {"minAvailable": 1, "selector": {"matchLabels": {"a-part-of": "shop", "name": %[1]q}}}}
{"apiVersion": "v1", "kind": "Service", "metadata": {"namespace": "shop", "name": %[1]q},
	"spec": {"selector": {"name": %[1]q}, "ports": [{"port": 80}]}}
{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": %[1]q}, "data": {"key": "value"}}
`

func manifests(t testing.TB, text string) []plan.Manifest {
	t.Helper()
	documents, err := decode.Documents([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	var objects []plan.Manifest
	for _, document := range documents {
		objects = append(objects, document.Value.(map[string]any))
	}
	return objects
}

func BenchmarkCheck(b *testing.B) {
	builtins := load(b, policies.Options{})
	conftest := load(b, withPolicies(files{"m.rego": `package main
deny contains "no latest" if endswith(input.spec.template.spec.containers[_].image, ":latest")`}))
	for _, size := range []int{2000, 20000} {
		var objects []plan.Manifest
		for i := range size / 4 {
			objects = append(objects, manifests(b, fmt.Sprintf(app, fmt.Sprint("app-", i), 2))...)
		}
		var creates []plan.InputChange
		for i, object := range objects {
			ref := plan.Ref{Kind: object["kind"].(string), Namespace: "shop", Name: fmt.Sprint("app-", i/4)}
			creates = append(creates, plan.InputChange{Change: plan.Change{Object: ref, Action: plan.Create}, After: object})
		}
		bench := func(name string, gate interface {
			Check(context.Context, *plan.Input) ([]plan.Finding, error)
		}, input func() *plan.Input) {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				check := func() {
					if findings, err := gate.Check(b.Context(), input()); err != nil || len(findings) > 0 {
						b.Fatal(findings, err)
					}
				}
				check()
				for b.Loop() {
					check()
				}
			})
		}
		bench("unchanged", builtins, func() *plan.Input { return &plan.Input{Objects: slices.Clone(objects)} })
		plain := slices.DeleteFunc(slices.Concat(objects, objects[:size/3]), func(object plan.Manifest) bool { return object["kind"] == "PodDisruptionBudget" })
		bench("unchanged-no-budgets", builtins, func() *plan.Input { return &plan.Input{Objects: slices.Clone(plain)} })
		bench("created", builtins, func() *plan.Input { return &plan.Input{Objects: slices.Clone(objects), Changes: creates} })
		bench("created-again", builtins.NewPlanGate(), func() *plan.Input { return &plan.Input{Objects: objects, Changes: creates} })
		bench("conftest", conftest, func() *plan.Input { return &plan.Input{Objects: slices.Clone(objects)} })
	}
}
