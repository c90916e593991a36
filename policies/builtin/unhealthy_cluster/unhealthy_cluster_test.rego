package gitopsctl.builtin.unhealthy_cluster_test

import data.gitopsctl.builtin.unhealthy_cluster

_holds(cluster, action, done) := messages if {
	messages := [hold.msg | some hold in unhealthy_cluster.hold] with input as {
		"cluster": cluster,
		"changes": [{"object": "kernel", "done": done}],
		"forecast": {"disruptions": [{"object": "kernel", "action": action}]},
	}
}

_one_down := {"nodes": [{"name": "n1", "ready": true}, {"name": "n2", "ready": false}]}

test_trouble[want] if {
	some want, cluster in {
		"node n2 is down": _one_down,
		"2 nodes are down (a and others)": {"nodes": [{"name": "b", "ready": false}, {"name": "a", "ready": false}]},
		"pool worker is degraded": {"pools": [{"name": "worker", "degraded": true}, {"name": "master", "degraded": false}]},
		"the state of the nodes is not known": {"unknown": ["nodes", "labels"]},
		"the state of the pools is not known": {"unknown": ["pools"], "versions": {"openshift": "4.16.0"}},
	}
	[msg] := _holds(cluster, "reboot", false)
	contains(msg, want)
}

test_a_healthy_cluster if _holds({"nodes": [{"name": "n1", "ready": true}]}, "reboot", false) == []

test_pools_do_not_matter_without_openshift if {
	_holds({"unknown": ["pools"], "versions": {"openshift": ""}}, "reboot", false) == []
}

test_a_change_that_disrupts_nothing if _holds(_one_down, "reload", false) == []

test_a_node_that_our_own_rollout_took_down if _holds(_one_down, "reboot", true) == []
