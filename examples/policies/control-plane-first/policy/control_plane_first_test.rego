package gitopsctl.gates.control_plane_first_test

import data.gitopsctl.gates.control_plane_first

_agent(role) := {
	"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"namespace": "infra", "name": role},
	"spec": {"template": {"spec": {"nodeSelector": {concat("/", ["node-role.kubernetes.io", role]): ""}}}},
}

_config(role) := {
	"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "MachineConfig",
	"metadata": {"name": role, "labels": {"machineconfiguration.openshift.io/role": role}},
}

_edges(objects) := edges if {
	edges := [[edge.before.name, edge.after.name] | some edge in control_plane_first.order] with input.objects as objects
}

test_daemon_sets if _edges([_agent("worker"), _agent("control-plane")]) == [["control-plane", "worker"]]

test_machine_configs if _edges([_config("worker"), _config("master")]) == [["master", "worker"]]

test_workers_alone if _edges([_agent("worker")]) == []

test_unrelated_kinds if _edges([_agent("worker"), _config("master")]) == []
