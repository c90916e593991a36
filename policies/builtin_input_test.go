package policies

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"testing/fstest"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// The built-in policies are given only some of the changes. This fails if one of them comes to need the others.
func TestBuiltinsFindTheSameAmongAllChanges(t *testing.T) {
	settings := `gitopsctl: {settings: {maintenance: {windows: [{days: [Sunday], start: "01:00", end: "03:00", timeZone: UTC}]}}}`
	set, err := Load(t.Context(), Options{Data: []Location{{Name: "data", FS: fstest.MapFS{"settings.yaml": {Data: []byte(settings)}}}}})
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]bool{}
	for seed := range uint64(50) {
		input := randomInput(rand.New(rand.NewPCG(seed, 0)))
		brief, whole := set.NewPlanGate().newEvaluation(input), set.NewPlanGate().newEvaluation(input)
		whole.brief = newBuiltinInput(input, true)
		for _, g := range set.gates {
			got, gotErr := brief.findings(t.Context(), g)
			want, wantErr := whole.findings(t.Context(), g)
			if gotErr != nil || wantErr != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, %s:\n got %v, %v\nwant %v, %v", seed, g.name, got, gotErr, want, wantErr)
			}
			found[g.name] = found[g.name] || len(got) > 0
		}
	}
	for _, g := range set.gates {
		if g.check.Reads.Input("changes") && !found[g.name] {
			t.Errorf("%s reads the changes, and no input made it fire", g.name)
		}
	}
}

func randomInput(random *rand.Rand) *plan.Input {
	input := &plan.Input{Now: time.Unix(0, 0), Unit: plan.InputUnit{Size: random.IntN(14)}, Cluster: plan.Cluster{Unknown: []string{"nodes"}}}
	for i := range 12 {
		ref := plan.Ref{Kind: []string{"ConfigMap", "Namespace", "Node"}[random.IntN(3)], Name: fmt.Sprint("o", i)}
		action := []plan.Action{plan.Create, plan.Update, plan.Replace, plan.Delete, plan.Release}[random.IntN(5)]
		input.Changes = append(input.Changes, plan.InputChange{Change: plan.Change{Object: ref, Action: action}, Done: random.IntN(2) == 0})
		if random.IntN(3) == 0 {
			input.Forecast.Disruptions = append(input.Forecast.Disruptions, plan.Disruption{Object: ref, Action: plan.NodeReboot})
		}
	}
	return input
}
