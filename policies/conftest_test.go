package policies_test

import "testing"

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
