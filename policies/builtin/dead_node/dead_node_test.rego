package gitopsctl.builtin.dead_node_test

import data.gitopsctl.builtin.dead_node

_warnings(kind, tolerations) := warnings if {
	workload := {
		"apiVersion": "apps/v1", "kind": kind, "metadata": {"namespace": "shop", "name": "web"},
		"spec": {"template": {"spec": {"tolerations": tolerations}}},
	}
	warnings := [warning.msg | some warning in dead_node.warn] with input.objects as [workload]
}

_all := {"operator": "Exists"}

_unreachable := {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}

_not_ready := object.union(_unreachable, {"key": "node.kubernetes.io/not-ready"})

_briefly(toleration) := object.union(toleration, {"tolerationSeconds": 120})

test_pinned[name] if {
	some name, tolerations in {
		"everything": [_all],
		"every NoExecute": [{"operator": "Exists", "effect": "NoExecute"}],
		"one key": [_unreachable],
		"equal to no value": [{"key": "node.kubernetes.io/not-ready"}],
		"catch-all first": [_all, _briefly(_unreachable), _briefly(_not_ready)],
	}
	count(_warnings("Deployment", tolerations)) == 1
}

test_leaves[name] if {
	some name, tolerations in {
		"empty": [],
		"null": null,
		"catch-all last": [_briefly(_unreachable), _briefly(_not_ready), _all],
		"catch-all with seconds": [_briefly({"operator": "Exists", "effect": "NoExecute"})],
		"zero seconds": [object.union(_unreachable, {"tolerationSeconds": 0})],
		"NoSchedule": [{"operator": "Exists", "effect": "NoSchedule"}],
		"another key": [{"key": "gpu", "operator": "Exists"}],
		"another value": [{"key": "node.kubernetes.io/unreachable", "value": "x"}],
	}
	_warnings("Deployment", tolerations) == []
}

test_names_only_the_taint_that_pins if {
	[msg] := _warnings("StatefulSet", [_briefly(_unreachable), _all])
	contains(msg, "matches node.kubernetes.io/not-ready has no tolerationSeconds")
}

test_a_daemon_set_is_meant_to_stay if _warnings("DaemonSet", [_all]) == []
