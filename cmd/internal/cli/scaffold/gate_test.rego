package gitopsctl.gates.example_test

import data.gitopsctl.gates.example

_web := {"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "web"}

_scaling(from, to) := {"changes": [{
	"object": _web,
	"action": "update",
	"before": {"spec": {"replicas": from}},
	"after": {"spec": {"replicas": to}},
}]}

test_scaling_to_zero_is_held if {
	example.hold == {{"msg": "this scales the workload to zero", "object": _web}} with input as _scaling(3, 0)
}

test_scaling_down_goes_ahead if {
	example.hold == set() with input as _scaling(3, 1)
}

test_a_new_workload_goes_ahead if {
	create := {"object": _web, "action": "create", "before": null, "after": {"spec": {"replicas": 0}}}
	example.hold == set() with input as {"changes": [create]}
}
