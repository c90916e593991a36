package gitopsctl.builtin.prune_safety_test

import data.gitopsctl.builtin.prune_safety

_ref(group, kind, namespace, name) := {"group": group, "kind": kind, "namespace": namespace, "name": name}

_changes(action, n) := [{"action": action, "object": _ref("", "ConfigMap", "shop", sprintf("%s-%d", [action, i]))} |
	some i in numbers.range(1, n)
]

_holds(changes, size) := holds if {
	holds := prune_safety.hold with input as {"changes": changes, "unit": {"size": size}}
}

test_deleting_everything_holds_each_deletion if {
	holds := _holds(array.concat(_changes("delete", 2), _changes("create", 1)), 2)
	{hold.object.name | some hold in holds} == {"delete-1", "delete-2"}
	{hold.msg | some hold in holds} == {"the plan deletes everything in the unit; check the source's path and ref"}
}

test_a_released_object_does_not_hide_an_emptied_unit if {
	count(_holds(array.concat(_changes("delete", 2), _changes("release", 1)), 3)) == 2
}

test_releasing_everything_passes if _holds(_changes("release", 3), 3) == set()

test_more_than_half_of_ten if {
	{hold.msg | some hold in _holds(_changes("delete", 6), 10)} == {"the plan deletes 6 of the unit's 10 objects"}
}

test_exactly_half_passes if _holds(_changes("delete", 5), 10) == set()

test_most_of_a_small_unit_passes if _holds(_changes("delete", 8), 9) == set()

test_precious_objects[sprintf("%s %s", [action, ref.kind])] if {
	some action in ["delete", "replace"]
	some ref in [
		_ref("", "Namespace", "", "shop"),
		_ref("", "Node", "", "n1"),
		_ref("", "PersistentVolume", "", "db"),
		_ref("", "PersistentVolumeClaim", "shop", "db"),
		_ref("", "Secret", "openshift-config", "pull-secret"),
		_ref("", "ConfigMap", "kube-system", "coredns"),
		_ref("apiextensions.k8s.io", "CustomResourceDefinition", "", "widgets.example.com"),
		_ref("config.openshift.io", "Proxy", "", "cluster"),
		_ref("imageregistry.operator.openshift.io", "Config", "", "cluster"),
		_ref("operator.openshift.io", "IngressController", "openshift-ingress-operator", "default"),
		_ref("machineconfiguration.openshift.io", "MachineConfigPool", "", "infra"),
	]
	[hold.object | some hold in _holds([{"action": action, "object": ref}], 5)] == [ref]
}

test_lookalikes_and_updates_pass if {
	changes := [
		{"action": "delete", "object": _ref("longhorn.io", "Node", "longhorn", "n1")},
		{"action": "delete", "object": _ref("", "Secret", "shop", "pull-secret")},
		{"action": "delete", "object": _ref("operator.openshift.io", "IngressController", "operator", "shard")},
		{"action": "update", "object": _ref("", "Namespace", "", "shop")},
		{"action": "release", "object": _ref("", "Node", "", "n1")},
	]
	_holds(changes, 9) == set()
}
