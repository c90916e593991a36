package gitopsctl.builtin.disruption_budget_test

import data.gitopsctl.builtin.disruption_budget

_budget(name, spec) := {
	"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"namespace": "shop", "name": name},
	"spec": object.union({"selector": {"matchLabels": {"app": "web"}}}, spec),
}

_web(replicas) := {
	"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "shop", "name": "web"},
	"spec": {"replicas": replicas, "template": {"metadata": {"labels": {"app": "web"}}}},
}

_warned(objects) := kinds if {
	kinds := [warning.object.kind | some warning in disruption_budget.warn] with input.objects as objects
}

test_never_allows[name] if {
	some name, objects in {
		"none unavailable": [_budget("b", {"maxUnavailable": 0})],
		"0% unavailable": [_budget("b", {"maxUnavailable": "0%"})],
		"100% available": [_budget("b", {"minAvailable": "100%"})],
		"all available": [_budget("b", {"minAvailable": 2}), _web(2)],
		"more than there are": [_budget("b", {"minAvailable": 3}), _web(2)],
		"rounded up to all": [_budget("b", {"minAvailable": "67%"}), _web(3)],
	}
	_warned(objects) == ["PodDisruptionBudget"]
}

test_allows[name] if {
	some name, objects in {
		"one to spare": [_budget("b", {"minAvailable": 1}), _web(2)],
		"rounded up to two of three": [_budget("b", {"minAvailable": "66%"}), _web(3)],
		"a percentage unavailable": [_budget("b", {"maxUnavailable": "1%"}), _web(1)],
		"scaled to nothing": [_budget("b", {"minAvailable": 1}), _web(0)],
		"workload elsewhere": [_budget("b", {"minAvailable": 1})],
		"no selector": [_budget("b", {"maxUnavailable": 0, "selector": null})],
		"masked replicas": [_budget("b", {"minAvailable": 1}), _web("(secret)")],
		"not a percentage": [_budget("b", {"minAvailable": "most"}), _web(1)],
	}
	_warned(objects) == []
}

test_two_budgets if {
	_warned([_budget("a", {"maxUnavailable": 1}), _budget("b", {"maxUnavailable": 1}), _web(3)]) == ["Deployment"]
}
