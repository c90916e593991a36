package policies_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/policies"
)

func TestBadPoliciesDoNotLoad(t *testing.T) {
	one := func(text string) policies.Options { return withPolicies(files{"g.rego": text}) }
	for name, tc := range map[string]struct {
		options policies.Options
		want    []string
	}{
		"syntax":            {withGate("deny contains if {"), []string{"p/g.rego:2"}},
		"old syntax":        {one("package main\ndeny[msg] { msg := 1 }\ndeny[msg] {\n msg := := }"), []string{"p/g.rego:4"}},
		"every bad file":    {withPolicies(files{"a.rego": "nonsense", "b.rego": "", "data.yaml": "a: ["}), []string{"p/a.rego", "p/b.rego", "p/data.yaml"}},
		"mistyped field":    {withGate(`deny contains "x" if input.changez`), []string{"p/g.rego:2", "changez", "changes"}},
		"mistyped, nested":  {withGate(`deny contains "x" if { some c in input.changes; c.object.knid == "Pod" }`), []string{"knid"}},
		"own annotation":    {one("# METADATA\n# scope: subpackages\n# title: ours\npackage gitopsctl.gates\ndeny contains input.revison"), []string{"revison"}},
		"network":           {withGate(`deny contains http.send({}).body`), []string{"p/g.rego:2", "http.send is not available"}},
		"names":             {withGate(`deny contains net.lookup_ip_addr("localhost")`), []string{"is not available"}},
		"environment":       {withGate(`deny contains opa.runtime().env.HOME`), []string{"opa.runtime is not available"}},
		"files":             {withGate(`deny contains json.match_schema({}, {})`), []string{"is not available"}},
		"by replacement":    {withGate(`deny contains x if x := count({}) with count as http.send`), []string{"p/g.rego:2"}},
		"a test's function": {withGate(`deny contains parse_config_file("a.yaml")`), []string{"only in files named *_test.rego"}},
		"altered library":   {one("package gitopsctl.builtin.lib\nref(_) := {}"), []string{"reserved"}},
		"nested settings":   {policies.Options{Data: tree("d", files{"prod/a.yaml": "gitopsctl: {settings: {levels: {}}}"})}, []string{"d/prod/a.yaml:1", "would do nothing"}},
		"no Rego":           {withPolicies(files{"README.md": "hello"}), []string{"p holds no Rego"}},
		"only tests":        {withPolicies(files{"g_test.rego": "package g_test"}), []string{"p holds no Rego"}},
		"only a library":    {one("package helpers\nx := 1"), []string{"holds no policy"}},
		"misspelt rule":     {withGate(`denny contains "x"`), []string{"holds no policy"}},
		"misspelt package":  {withPolicies(files{"a.rego": "package main\nwarn contains 1", "b.rego": "package gitopsctl.gate.b\ndeny contains 1"}), []string{"p/b.rego:1", "never be evaluated"}},
		"function":          {withGate(`deny(x) := x`), []string{"deny must be a rule"}},
		"built-in package":  {one("package gitopsctl.builtin.prune_safety\nhold := set()"), []string{"p/g.rego:1", "reserved"}},
		"built-in by head":  {one("package gitopsctl\nbuiltin.lib.x := 1"), []string{"reserved"}},
		"settings in Rego":  {one("package gitopsctl.settings\nlevels := {}"), []string{"reserved"}},
		"built-in by data":  {policies.Options{Data: tree("d", files{"gitopsctl/builtin/x.json": "{}"})}, []string{"d/gitopsctl/builtin/x.json", `"builtin"`}},
		"data over a rule":  {withPolicies(files{"g.rego": "package main\ndeny contains 1", "main/data.json": `{"deny": []}`}), []string{"p/g.rego:2", "conflict"}},
		"data twice":        {policies.Options{Data: tree("d", files{"a.json": `{"x": {"y": 1}}`, "b.yaml": "x: {'y': 2}"})}, []string{"d/b.yaml", "data.x.y"}},
		"data not a map":    {policies.Options{Data: tree("d", files{"a.json": `[1]`})}, []string{"d/a.json:1", "must be a map"}},
		"empty data":        {policies.Options{Data: tree("d", files{"a.yaml": "\n"})}, []string{"d/a.yaml is empty"}},
		"empty path":        {policies.Options{Policies: []policies.Location{{}}}, []string{"is empty"}},
		"no data":           {policies.Options{Data: tree("d", files{"a.txt": ""})}, []string{"d holds no data"}},
		"missing folder":    {policies.Options{Policies: []policies.Location{{Name: "testdata/absent"}}}, []string{"testdata/absent"}},
		"assessor, no kind": {one("package gitopsctl.health.h\nresult := {}"), []string{"needs both"}},
		"kind, no group":    {one("package gitopsctl.health.h\nkinds := [{\"kind\": \"Pod\"}]\nresult := {}"), []string{"p/g.rego:2", "fixed list"}},
		"disruptor's field": {one("package gitopsctl.disruptors.d\nkinds := []\nresult := input.aftr"), []string{"aftr"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := policies.Load(t.Context(), tc.options)
			wantError(t, err, tc.want...)
		})
	}
}

func TestBadResultsAreErrors(t *testing.T) {
	for rules, want := range map[string]string{
		`deny := true`:                                           "must be a set",
		`deny[msg] if msg := "x"`:                                "deny contains",
		`hold contains 7`:                                        "must be a string",
		`warn contains {"message": "x"}`:                         `"msg"`,
		`wait contains {"msg": 1}`:                               `"msg"`,
		`hold contains {"msg": "x", "object": ""}`:               "an object is named as",
		`hold contains {"msg": "x", "object": input.objects[0]}`: "lib.ref",
		`hold contains {"msg": "x", "object": {"kind": "Pod", "name": "a", "ns": "shop"}}`: "an object is named as",
		`deny contains "x" if to_number(input.revision) > 1`:                               "to_number",
		"x := 1 if input.revision\nx := 2 if input.revision\ndeny contains \"x\" if x > 5": "eval_conflict_error",
		`order contains {"before": input.changes[0].object}`:                               `"after"`,
		`order contains "web"`: `"before"`,
	} {
		t.Run(rules, func(t *testing.T) {
			set := load(t, withGate(rules))
			_, checkErr := set.Check(t.Context(), sample())
			_, orderErr := set.Order(t.Context(), sample())
			wantError(t, errlist.Join(checkErr, orderErr), "policy gates.g", "p/g.rego:", want)
		})
	}
}

const endless = `deny contains "x" if { r := numbers.range(1, 9999); some a in r; some b in r; some c in r; a + b + c == 0 }`

func TestAnEndlessPolicyRunsOutOfTime(t *testing.T) {
	options := withSettings(withGate(endless), "levels: {builtin.dead_node: off, builtin.disruption_budget: off, builtin.maintenance_window: off, "+
		"builtin.node_disruption: off, builtin.prune_safety: off, builtin.single_backend: off, builtin.unhealthy_cluster: off}")
	options.Timeout = 50 * time.Millisecond
	_, err := load(t, options).Check(t.Context(), sample())
	wantError(t, err, "policy gates.g", "ran out of time after 50ms")
}

func TestCancellingIsNotBlamedOnThePolicy(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := load(t, withGate(endless)).Check(ctx, sample()); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

func TestAPackageThatNothingEvaluatesIsPointedOut(t *testing.T) {
	findings, err := load(t, withPolicies(files{
		"main.rego":  "package main\ndeny contains msg if some msg in data.used.deny",
		"used.rego":  "package used\ndeny contains \"x\" if input.never",
		"other.rego": "package other\ndeny contains \"x\"",
		"typo.rego":  "package gitopsctl.gates.typo\ndenny contains \"x\"",
	})).Check(t.Context(), sample())
	if err != nil || len(findings) != 2 || findings[0].Policy != "gates.typo" || findings[1].Policy != "other" {
		t.Errorf("findings are %+v, %v", findings, err)
	}
}

func TestRulesThatCannotFireArePointedOut(t *testing.T) {
	const quiet = "warn contains \"x\" if false\n"
	conftest := func(rules string) policies.Options {
		return withPolicies(files{"m.rego": "package main\n" + quiet + rules, "teams/data.json": "{}"})
	}
	for name, tc := range map[string]struct {
		options policies.Options
		want    string
	}{
		"suffix in a gate":    {withGate(quiet + `deny_root contains "x"`), "p/g.rego:3: the rule deny_root is never evaluated"},
		"violation in a gate": {withGate(quiet + `violation contains "x"`), "the rule violation is never"},
		"hold in main":        {conftest(`hold contains "x"`), "the rule hold is never"},
		"missing data":        {withGate(`deny contains x if some x in data.frozen.names`), "p/g.rego:2 reads data.frozen.names, which no"},
		"missing library":     {conftest(`deny contains "x" if data.lib.kubernetes.is_deployment`), "data.lib.kubernetes.is_deployment"},
		"misspelt helper":     {withGate("import data.gitopsctl.builtin.lib\ndeny contains x if some x in lib.pending"), "data.gitopsctl.builtin.lib.pending"},
		"misspelt, settings":  {withSettings(withGate(`deny contains x if some x in data.gitopsctl.builtin.lib.pending`), ""), "lib.pending"},
		"a set in use":        {withGate("deny_root contains \"x\" if false\ndeny contains x if some x in deny_root"), ""},
		"optional data":       {conftest(`deny contains "x" if data.teams.blocked`), ""},
		"optional settings":   {withGate(`deny contains "x" if data.gitopsctl.settings.maintenance`), ""},
		"switched off":        {withSettings(withGate(`deny contains data.absent`), "levels: {gates.g: off}"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			findings, err := load(t, tc.options).Check(t.Context(), sample())
			must(t, err)
			if tc.want == "" && len(findings) > 0 || tc.want != "" && (len(findings) != 1 || !strings.Contains(findings[0].Message, tc.want)) {
				t.Errorf("findings are %+v; want %q", findings, tc.want)
			}
		})
	}
}

func TestTestsDoNotPassOnAPolicyThatCannotLoad(t *testing.T) {
	tested := func(pkg string) policies.Options {
		return withPolicies(files{"g.rego": "package " + pkg + "\ndeny contains \"x\"", "g_test.rego": "package " + pkg + "\ntest_it if deny.x"})
	}
	_, err := policies.Test(t.Context(), tested("gitopsctl.gate.g"), "")
	wantError(t, err, "p/g.rego:1", "never be evaluated")

	if report, err := policies.Test(t.Context(), tested("library"), ""); err != nil || report.Tests[0].Outcome != policies.TestPassed {
		t.Errorf("a library's tests gave %+v, %v", report, err)
	}
}
