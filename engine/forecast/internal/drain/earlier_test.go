package drain_test

import (
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/drain"
)

func TestEarlierChanges(t *testing.T) {
	abc, web, strict := nodes("a b c"), app{name: "web", on: "a b"}, budget("web", "minAvailable: 2")
	loose := budget("web", "minAvailable: 1")
	changes := func(list ...drain.Change) []drain.Change { return list }
	pair := app{name: "web", on: "a a", cpu: "2"}
	const stuck = "blocked ReplacementUnschedulable a"
	runCases(t, []testCase{
		{name: "a budget is loosened", cluster: []any{abc, web, strict}, earlier: changes(changeTo(loose)), want: "safe"},
		{name: "or deleted", cluster: []any{abc, web, strict}, earlier: changes(deletionOf(strict)), want: "safe"},
		{name: "or created", cluster: []any{abc, web}, earlier: changes(changeTo(strict)), want: "blocked BudgetExhausted a"},
		{name: "a workload grows", cluster: []any{abc, web, strict}, earlier: changes(changeTo(app{name: "web", on: "- - -"}.controller())), want: "safe"},
		{name: "or shrinks", cluster: []any{abc, web, loose}, earlier: changes(changeTo(app{name: "web", on: "-"}.controller())), want: "blocked BudgetExhausted a"},
		{name: "or is deleted", cluster: []any{abc, web, strict}, earlier: changes(deletionOf(web.controller())), want: "safe"},
		{name: "with its namespace", cluster: []any{abc, web, strict}, earlier: changes(deletionOf(object("apiVersion: v1, kind: Namespace, metadata: {name: shop}"))), want: "safe"},
		{
			name: "or is created", cluster: []any{nodes("a"), app{name: "agent", kind: "DaemonSet", on: "a"}},
			earlier: changes(changeTo(web.controller()), changeTo(strict)), want: "blocked BudgetExhausted a",
		},
		{
			name: "a new image is taken to work", cluster: []any{abc, app{name: "web", on: "a:crash b:crash"}, loose},
			earlier: changes(changeTo(app{name: "web", on: "- -", image: "web:2"}.controller())), want: "safe",
		},
		{
			name: "a template gains a constraint", cluster: []any{abc, web, loose}, want: stuck,
			earlier: changes(changeTo(app{name: "web", on: "- -", spec: "nodeSelector: {kubernetes.io/hostname: a}"}.controller())),
		},
		{
			name: "a DaemonSet takes the room", cluster: []any{node{name: "a", cpu: "8"}, nodes("b"), pair, loose}, want: stuck,
			earlier: changes(changeTo(app{name: "agent", kind: "DaemonSet", cpu: "3"}.controller())),
		},
		{
			name: "a node is uncordoned, and keeps its status", cluster: []any{nodes("a"), node{name: "b", spec: "unschedulable: true"}, pair, loose},
			earlier: changes(changeTo(object("apiVersion: v1, kind: Node, metadata: {name: b}"))), want: "safe",
		},
	})
}
