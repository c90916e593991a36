package order

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/gitopsctl/gitopsctl/engine/internal/marks"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// item reads "ACTION APIVERSION KIND NAME REST", where - is no action and ! marks a disruptive one.
func item(t *testing.T, text string) Item {
	t.Helper()
	parts := append(strings.SplitN(text, " ", 5), "")
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{"+parts[4]+"}"), &object.Object); err != nil {
		t.Fatal(err)
	}
	object.SetAPIVersion(parts[1])
	object.SetKind(parts[2])
	object.SetName(parts[3])
	if !strings.Contains("Namespace APIService CustomResourceDefinition ValidatingWebhookConfiguration", parts[2]) || parts[2] == "Service" {
		object.SetNamespace("ns")
	}
	keys, err := marks.Read(object)
	if err != nil {
		t.Fatal(err)
	}
	action, disruptive := strings.CutSuffix(parts[0], "!")
	return Item{Ref: plan.RefOf(object), Object: object, Keys: keys, Action: plan.Action(strings.TrimPrefix(action, "-")), Disruptive: disruptive}
}

func inWave(n int) string {
	return fmt.Sprintf("metadata: {annotations: {argocd.argoproj.io/sync-wave: '%d'}}", n)
}

func TestSteps(t *testing.T) {
	const (
		usesConfig = "spec: {template: {metadata: {labels: {app: a}}, spec: {containers: [{envFrom: [{configMapRef: {name: used}}]}]}}}"
		widgetCRD  = "apiextensions.k8s.io/v1 CustomResourceDefinition crd spec: {group: x.io, names: {kind: Widget}}"
	)
	for name, c := range map[string]struct {
		items []string
		want  string
	}{
		"only an actual reference orders": {[]string{
			"create apps/v1 Deployment web " + usesConfig, "create apps/v1 Deployment other", "create v1 ConfigMap used",
		}, "2 1 1"},
		"an APIService comes after its backend and before its objects": {[]string{
			"create x.io/v1 Thing thing", "create apiregistration.k8s.io/v1 APIService api spec: {group: x.io, version: v1, service: {namespace: ns, name: svc}}",
			"- v1 Service svc spec: {selector: {app: a}}", "update apps/v1 Deployment web " + usesConfig,
		}, "3 2 - 1"},
		"an unchanged wave takes no step": {[]string{
			"create v1 Secret a " + inWave(-1), "- v1 Secret b", "create v1 Secret c " + inWave(5),
		}, "1 - 2"},
		"what an early wave needs moves up with it": {[]string{
			"create apps/v1 Deployment web " + usesConfig + ", " + inWave(-1), "create v1 Namespace ns", "create v1 ConfigMap used", "create v1 Secret rest",
		}, "3 1 2 4"},
		"a declared wave beats a reference": {[]string{
			"create apps/v1 Deployment web " + usesConfig, "create v1 ConfigMap used " + inWave(1),
		}, "1 2"},
		"blockers go first, disruption after the applies, other deletions last": {[]string{
			"delete v1 Secret old", "update! v1 Secret pull", "delete! m.io/v1 MachineConfig mc", "create v1 Secret new", "delete policy/v1 PodDisruptionBudget pdb",
		}, "4 3 3 2 1"},
		"a later wave still follows a disruptive change": {[]string{
			"update! v1 Secret pull", "create v1 Secret ordinary", "create v1 Secret after " + inWave(1),
		}, "2 1 3"},
		"deletions go in reverse": {[]string{
			"delete v1 Namespace ns", "delete v1 ConfigMap used", "delete apps/v1 Deployment operator " + usesConfig, "delete x.io/v1 Widget w", "delete " + widgetCRD,
		}, "4 3 2 1 2"},
	} {
		t.Run(name, func(t *testing.T) {
			var items []Item
			for _, text := range c.items {
				items = append(items, item(t, text))
			}
			g, err := Build(items, nil, nil)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for i := range items {
				if got = append(got, fmt.Sprint(g.Step(i))); items[i].Action == "" {
					got[i] = "-"
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("the steps are %v, and should be %s", got, c.want)
			}
		})
	}
}

func TestDeclaredEdgesAlwaysHold(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var items []Item
		for i := range 12 {
			action := []string{"create", "update!", "delete", "delete!", "release"}[random.IntN(5)]
			kind := []string{"v1 Secret", "policy/v1 PodDisruptionBudget", "x.io/v1 Widget", "apps/v1 Deployment"}[random.IntN(4)]
			items = append(items, item(t, fmt.Sprint(action, " ", kind, " n", i)))
		}
		var edges []plan.Edge
		for range 8 {
			after := 1 + random.IntN(11)
			edges = append(edges, plan.Edge{Before: items[random.IntN(after)].Ref, After: items[after].Ref})
		}
		g, err := Build(items, edges, nil)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, edge := range edges {
			if g.Step(g.index[edge.Before]) >= g.Step(g.index[edge.After]) {
				t.Fatalf("seed %d: %v does not hold", seed, edge)
			}
		}
		if _, err := Build(items, append(edges, plan.Edge{Before: edges[0].After, After: edges[0].Before}), nil); err == nil {
			t.Fatalf("seed %d: a cycle went unnoticed", seed)
		}
	}
}
