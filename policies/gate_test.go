package policies_test

import (
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/policies"
)

func TestBuiltinsHoldDeletionsAndReboots(t *testing.T) {
	set := load(t, policies.Options{})
	input := sample()
	wantFindings(t, set, input)

	input.Unit.Size = 5
	input.Changes = append(input.Changes,
		plan.InputChange{Change: plan.Change{Object: plan.Ref{Kind: "Namespace", Name: "old"}, Action: plan.Delete}},
		plan.InputChange{Change: plan.Change{Object: settings, Action: plan.Delete}})
	input.Forecast.Disruptions = []plan.Disruption{{Object: web, Action: plan.NodeReboot, Message: "new kernel"}}
	wantFindings(t, set, input,
		"hold builtin.node_disruption [Deployment shop/web] this change reboots nodes: new kernel",
		"hold builtin.prune_safety [Namespace old] deleting it deletes everything in the namespace")
}

func TestEveryLevelStrongestFirst(t *testing.T) {
	set := load(t, withGate(`
import data.gitopsctl.builtin.lib
warn contains input.revision
wait contains {"msg": input.now}
hold contains {"msg": "h", "object": input.changes[0].object}
deny contains {"msg": "d", "object": lib.ref(input.objects[1]), "ticket": 7}`))
	wantFindings(t, set, sample(),
		"deny gates.g [ConfigMap shop/settings] d",
		"hold gates.g [Deployment shop/web] h",
		"wait gates.g [] 2030-06-01T12:00:00Z",
		"warn gates.g [] abc")
}

func TestOrderCompletesShortRefs(t *testing.T) {
	set := load(t, withGate(`order contains {"before": {"kind": "ConfigMap", "name": "settings"}, "after": {"kind": "Deployment", "name": "web"}}`))
	edges, err := set.Order(t.Context(), sample())
	if want := []plan.Edge{{Before: settings, After: web}}; err != nil || !slices.Equal(edges, want) {
		t.Errorf("edges are %v, %v; want %v", edges, err, want)
	}

	ambiguous := sample()
	ambiguous.Objects = append(ambiguous.Objects, manifest("apps/v1", "Deployment", "blog", "web"))
	_, err = set.Order(t.Context(), ambiguous)
	wantError(t, err, "shop/web", "blog/web", "give its group and namespace")
}

// Only what a gate can read is converted, so each way of reading must be noticed.
func TestGateSeesInputHoweverItIsRead(t *testing.T) {
	for name, rules := range map[string]string{
		"import":        "import input.revision as r\nwarn contains r",
		"whole import":  "import input as i\nwarn contains i.revision",
		"variable":      "warn contains x.revision if x := input",
		"dynamic key":   `warn contains input[key] if some key in ["revision"]`,
		"argument":      `warn contains object.get(input, "revision", "missing")`,
		"function":      "f(_) := input.revision\nwarn contains f(1)",
		"else":          "r := 1 if { input.step == 9 } else := input.revision\nwarn contains r",
		"index":         `warn contains {"abc": "abc"}[input.revision]`,
		"every":         `warn contains "abc" if every x in [1] { x == 1; input.revision == "abc" }`,
		"negation":      `warn contains "abc" if not missing` + "\nmissing if not input.revision",
		"comprehension": `warn contains concat("", [r | r := input.revision])`,
		"template":      `warn contains $"{input.revision}"`,
		"library":       "warn contains data.helpers.revision",
		"dynamic rule":  `warn contains data.helpers[name] if some name in ["revision"]`,
	} {
		t.Run(name, func(t *testing.T) {
			set := load(t, withPolicies(files{
				"g.rego":       "package gitopsctl.gates.g\n" + rules,
				"helpers.rego": "package helpers\nrevision := input.revision",
			}))
			wantFindings(t, set, sample(), "warn gates.g [] abc")
		})
	}
}

func TestLaterEvaluationsOfOneRunSeeWhatChanged(t *testing.T) {
	set := load(t, withPolicies(files{
		"clock.rego": "package gitopsctl.gates.clock\nwait contains time.weekday(time.now_ns()) if count(input.objects) > 0",
		"done.rego":  "package gitopsctl.gates.done\nhold contains \"pending\" if not input.changes[0].done",
		"main.rego":  "package main\nwarn contains time.weekday(time.now_ns()) if input.kind == \"ConfigMap\"",
	}))
	input := sample()
	wantFindings(t, set, input, "hold gates.done [] pending", "wait gates.clock [] Saturday", "warn main [ConfigMap shop/settings] Saturday")
	input.Now, input.Changes[0].Done = input.Now.AddDate(0, 0, 1), true
	wantFindings(t, set, input, "wait gates.clock [] Sunday", "warn main [ConfigMap shop/settings] Sunday")
}

func TestUnitsShareASetWithoutSharingFindings(t *testing.T) {
	set := load(t, withGate(`warn contains input.objects[0].metadata.name`))
	var units sync.WaitGroup
	for i := range 16 {
		units.Go(func() {
			input := &plan.Input{Objects: []plan.Manifest{manifest("v1", "ConfigMap", "shop", strconv.Itoa(i))}}
			for range 3 {
				findings, err := set.Check(t.Context(), input)
				if err != nil || len(findings) != 1 || findings[0].Message != strconv.Itoa(i) {
					t.Errorf("unit %d got %v, %v", i, findings, err)
				}
			}
		})
	}
	units.Wait()
}

func TestReadsNodes(t *testing.T) {
	for rules, want := range map[string]bool{
		`warn contains input.cluster.name`:                false,
		`warn contains input.forecast.nodes[_].name`:      false,
		`warn contains input.cluster.nodes[_].name`:       true,
		`warn contains input.cluster.pools[_].name`:       true,
		`warn contains json.marshal(input.cluster)`:       true,
		`order contains x if x := input[_].nodes[_].name`: true,
	} {
		if got := load(t, withGate(rules)).ReadsNodes(); got != want {
			t.Errorf("%s: ReadsNodes is %v", rules, got)
		}
	}
}

func TestExplainNamesTheDefinitionAndPrints(t *testing.T) {
	options := withGate(`deny contains "first" if input.revision == "abc"
deny contains msg if {
	msg := concat("", ["sec", "ond"])
	print("saw", input.revision)
}`)
	var printed []string
	options.Explain = func(line string) { printed = append(printed, line) }
	findings, err := load(t, options).Check(t.Context(), sample())
	if err != nil || len(findings) != 2 || findings[0].Rule != "p/g.rego:2" || findings[1].Rule != "p/g.rego:3" {
		t.Errorf("findings are %+v, %v", findings, err)
	}
	if want := []string{"p/g.rego:5: saw abc"}; !slices.Equal(printed, want) {
		t.Errorf("printed %q, want %q", printed, want)
	}
}
