package gitopsctl.builtin.lib_test

import data.gitopsctl.builtin.lib

test_ref_of_a_namespaced_object if {
	manifest := {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "shop", "name": "web"}}
	lib.ref(manifest) == {"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "web"}
}

test_ref_of_a_core_cluster_object if {
	manifest := {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}}
	lib.ref(manifest) == {"group": "", "kind": "Node", "namespace": "", "name": "n1"}
}

test_pod_template if {
	lib.pod_template({"kind": "Pod", "spec": 1}).spec == 1
	lib.pod_template({"kind": "Job", "spec": {"template": 2}}) == 2
	lib.pod_template({"kind": "CronJob", "spec": {"jobTemplate": {"spec": {"template": 3}}}}) == 3
	not lib.pod_template({"kind": "NodePool", "spec": {"template": 4}})
}

test_pending_disruptions_leave_out_the_mild_and_the_done if {
	pending := lib.pending_disruptions with input as {
		"changes": [{"object": "a", "done": true}, {"object": "b", "done": false}],
		"forecast": {"disruptions": [
			{"object": "a", "action": "reboot"},
			{"object": "b", "action": "unknown"},
			{"object": "c", "action": "reload"},
		]},
	}
	pending == {{"object": "b", "action": "unknown"}}
}
