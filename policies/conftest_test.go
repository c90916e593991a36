package policies_test

import (
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/policies"
)

func TestConftestPoliciesInEverySyntax(t *testing.T) {
	for name, rules := range map[string]string{
		"current":           `deny contains "no" if input.kind == "Deployment"`,
		"rego.v1":           "import rego.v1\n" + `deny contains "no" if input.kind == "Deployment"`,
		"older":             `deny[msg] { input.kind = "Deployment"; msg = "no" }`,
		"future keywords":   "import future.keywords.in\n" + `deny[msg] { input.kind in {"Deployment"}; msg := "no" }`,
		"retired function":  "import future.keywords\n" + `deny contains "no" if re_match("^Dep", input.kind)`,
		"keyword as a name": `deny[in] { every := input.kind; every == "Deployment"; in := "no" }`,
		"contains function": `deny["no"] { contains(input.kind, "Deploy") }`,
		"violation":         `violation[{"msg": "no", "details": {}}] { input.kind == "Deployment" }`,
		"suffix":            `deny_big_ones contains "no" if input.kind == "Deployment"`,
		"helper function":   "deny_text(_) = \"no\"\n" + `deny[deny_text(1)] { input.kind == "Deployment" }`,
		"own schema":        "# METADATA\n# schemas:\n# - input: schema.kubernetes\n" + `deny contains "no" if input.kind == "Deployment"`,
	} {
		t.Run(name, func(t *testing.T) {
			wantFindings(t, load(t, withPolicies(files{"m.rego": "package main\n\n" + rules})), sample(), "deny main [Deployment shop/web] no")
		})
	}
}

func TestConftestLibrariesDataAndExceptions(t *testing.T) {
	options := withPolicies(files{
		"lib/k8s.rego": "package lib.k8s\nname = input.metadata.name",
		"m.rego": `package main
import data.lib.k8s
deny_named[k8s.name] { true }
warn[data.texts.advice] { k8s.name == "web" }
exception[rules] { k8s.name == "settings"; rules := ["named"] }`,
	})
	options.Data = tree("d", files{"texts/any.yaml": "advice: careful"})
	wantFindings(t, load(t, options), sample(),
		"deny main [Deployment shop/web] web",
		"warn main [ConfigMap shop/settings] settings (the policy's own exception rule)",
		"warn main [Deployment shop/web] careful")
}

func TestConftestFunctionErrorsFailClosedUnlessIgnored(t *testing.T) {
	options := withPolicies(files{"m.rego": "package main\nwarn[\"no number\"] { input.kind == \"Deployment\"; not to_number(input.kind) }"})
	_, err := load(t, options).Check(t.Context(), sample())
	wantError(t, err, "Deployment shop/web", "p/m.rego:2", "ignoreFunctionErrors")

	wantFindings(t, load(t, withSettings(options, "conftest: {ignoreFunctionErrors: true}")), sample(), "warn main [Deployment shop/web] no number")
}

func TestConftestHelpersMayBeNamedLikeFindings(t *testing.T) {
	const helpers = "package main\nwarn_threshold := 3\ndeny_root { input.kind == \"Deployment\" }\n"
	used := withPolicies(files{"m.rego": helpers + `deny["no"] { deny_root; warn_threshold > 1 }`})
	wantFindings(t, load(t, used), sample(), "deny main [Deployment shop/web] no")

	unused := withPolicies(files{"m.rego": helpers + `deny["no"] { warn_threshold > 5 }`})
	_, err := load(t, unused).Check(t.Context(), sample())
	wantError(t, err, "p/m.rego:3", "deny_root has the wrong shape")
}

func TestConftestPoliciesKnowTheFile(t *testing.T) {
	input := sample()
	input.Origins = []string{"apps/shop/web.yaml:12", "settings.json"}
	set := load(t, withPolicies(files{"m.rego": `package main
warn contains sprintf("%s in %s", [data.conftest.file.name, data.conftest.file.dir])`}))
	wantFindings(t, set, input, "warn main [ConfigMap shop/settings] settings.json in .", "warn main [Deployment shop/web] web.yaml in apps/shop")

	_, err := set.Check(t.Context(), sample())
	wantError(t, err, "p/m.rego:2", "files are not known")
}

func TestConftestTestsParseTheirInput(t *testing.T) {
	options := withPolicies(files{
		"k8s/m.rego":            "package main\n" + `deny["no"] { input.kind == parse_config("json", "{\"kind\": \"Deployment\"}").kind }`,
		"k8s/testdata/two.yaml": "kind: Service\n---\nkind: Deployment",
		"k8s/m_test.rego": `package main
test_text { input := parse_config("yaml", "kind: Deployment"); deny["no"] with input as input }
test_empty { parse_config("yaml", "") == null }
test_file { deny["no"] with input as parse_config_file("testdata/two.yaml")[1] }
test_bad_format { parse_config("toml", "") }
test_bad_text { parse_config("yaml", "a: [") }
test_outside { parse_config_file("../../two.yaml") }`,
	})
	wantFindings(t, load(t, options), sample(), "deny main [Deployment shop/web] no")

	report, err := policies.Test(t.Context(), options, "")
	must(t, err)
	failures := map[string]string{
		"main.test_bad_format": "only yaml and json", "main.test_bad_text": "invalid YAML", "main.test_outside": "within a policy folder",
	}
	for _, test := range report.Tests {
		if want, fails := failures[test.Name]; fails != (test.Outcome == policies.TestFailed) || !strings.Contains(test.Message, want) {
			t.Errorf("%+v", test)
		}
	}
	if len(report.Tests) != 6 {
		t.Errorf("%d tests ran", len(report.Tests))
	}
}
