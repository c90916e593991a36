package managers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/ruletest"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

func TestUpgradePlans(t *testing.T) {
	const agents, draining = "nodeSelector: {matchLabels: {role: agent}}, ", "drain: {}, "
	upgrade := func(spec string) string {
		return ruletest.Object("upgrade.cattle.io/v1", "Plan", "system-upgrade/os", spec)
	}
	secret := func(value string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: script, namespace: system-upgrade}\ndata: {run: " + value + "}"
	}
	nodes := list(
		ruletest.Node("a", "role: agent", "", ""), ruletest.Node("b", "role: agent", "", ""), ruletest.Node("server", "role: server", "", ""),
		ruletest.Node("exempt", "role: agent, plan.upgrade.cattle.io/os: disabled", "", ""))
	plain, both := upgrade(agents+draining), drains("a | b")
	to := func(spec string) testCase { return update(nodes, plain, upgrade(agents+draining+spec)) }
	digesting := func(spec string) string {
		return strings.Replace(upgrade(agents+draining+spec), "metadata: {", "metadata: {annotations: {upgrade.cattle.io/digest: spec.upgrade.envs}, ", 1)
	}
	mounting := func(entry string) testCase {
		return update(slices.Concat(nodes, list(upgrade(agents+draining+"secrets: [{name: script, "+entry+"}]"))), secret("b2xk"), secret("bmV3"))
	}
	runRows(t, []row{
		{"created", testCase{Cluster: nodes, Apply: list(plain)}, both},
		{"version", to("version: v2"), both},
		{"channel", to("channel: stable"), both},
		{"serviceAccountName", to("serviceAccountName: b"), both},
		{"another secret", to("secrets: [{name: script}]"), both},
		{"a secret's data", mounting(""), both},
		{"with ignoreUpdates", mounting("ignoreUpdates: true"), nothing},
		{"a path in the digest", update(nodes, digesting(""), digesting("upgrade: {envs: [{name: A}]}")), both},
		{"image and arguments", to("upgrade: {image: b, args: [b]}"), nothing},
		{"concurrency", to("version: v2, concurrency: 2"), drains("a b")},
		{"a wider selector", update(nodes, plain, upgrade(draining+"nodeSelector: {matchExpressions: [{key: role, operator: Exists}]}")), drains("server")},
		{"from no selector to an empty one", update(nodes, upgrade(draining), upgrade(draining+"nodeSelector: {}")), drains("a | b | other | server")},
		{"a node gains the label", update(slices.Concat(nodes, list(plain)), nodes[2], ruletest.Node("server", "role: agent", "", "")), drains("server")},
		{"a node gains another", update(slices.Concat(nodes, list(plain)), nodes[0], ruletest.Node("a", "role: agent, team: a", "", "")), nothing},
		{"without a drain, the Job may do anything", update(nodes, upgrade(agents), upgrade(agents+"version: v2")), want{Action: plan.NodeUnknown, Turns: "a | b", Verdict: plan.ForecastUnknown}},
		{"deleted", deletion(nodes, plain), nothing},
		{"a secret, with no cluster", testCase{Base: list(secret("b2xk")), Apply: list(secret("bmV3"))}, unknown},
	})
}
