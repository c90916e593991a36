package gitopsctl.builtin.workloads_test

import data.gitopsctl.builtin.workloads

_workload(kind, namespace, name, labels) := {
	"apiVersion": "apps/v1", "kind": kind, "metadata": {"namespace": namespace, "name": name},
	"spec": {"template": {"metadata": {"labels": labels}}},
}

_objects := [
	_workload("Deployment", "shop", "web", {"app": "shop", "tier": "web"}),
	_workload("StatefulSet", "shop", "db", {"app": "shop", "tier": "db"}),
	_workload("DaemonSet", "shop", "agent", {"app": "agent"}),
	_workload("Deployment", "blog", "other", {"app": "shop", "tier": "web"}),
	{
		"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"namespace": "shop", "name": "web"},
		"spec": {"minReplicas": 3, "scaleTargetRef": {"kind": "Deployment", "name": "web"}},
	},
]

_expression(operator, values) := {"matchExpressions": [{"key": "tier", "operator": operator, "values": values}]}

test_selected[name] if {
	some name, [selector, want] in {
		"empty": [{}, {"web", "db", "agent"}],
		"null labels": [{"matchLabels": null}, {"web", "db", "agent"}],
		"one label": [{"matchLabels": {"app": "shop"}}, {"web", "db"}],
		"two labels": [{"matchLabels": {"app": "shop", "tier": "db"}}, {"db"}],
		"labels of two workloads": [{"matchLabels": {"app": "agent", "tier": "db"}}, set()],
		"In": [_expression("In", ["web"]), {"web"}],
		"NotIn": [_expression("NotIn", ["web"]), {"db", "agent"}],
		"Exists": [_expression("Exists", []), {"web", "db"}],
		"DoesNotExist": [_expression("DoesNotExist", []), {"agent"}],
	}
	selected := workloads.selected("shop", selector) with input.objects as _objects
	{workload.ref.name | some workload in selected} == want
}

test_an_autoscaler_sets_the_count if {
	workloads.pod_count(workloads.selected("shop", {"matchLabels": {"app": "shop"}})) == 4 with input.objects as _objects
}

test_a_daemon_set_has_no_count if {
	selected := workloads.selected("shop", {}) with input.objects as _objects
	not workloads.pod_count(selected)
}
