# METADATA
# title: Pods should leave a dead node
# description: >-
#   Warns of a workload whose tolerations keep its pods on an unreachable or not-ready node for ever.
#   DaemonSets are meant to stay.
# custom:
#   subjects: [CronJob, Deployment, DeploymentConfig, Job, Pod, ReplicaSet, ReplicationController, Rollout, StatefulSet]
#   fields: [spec.tolerations, spec.template.spec.tolerations, spec.jobTemplate.spec.template.spec.tolerations]
package gitopsctl.builtin.dead_node

import data.gitopsctl.builtin.lib

warn contains {"msg": msg, "object": lib.ref(workload)} if {
	some workload in input.objects
	tolerations := lib.pod_template(workload).spec.tolerations
	workload.kind != "DaemonSet"

	pinning := [taint |
		some taint in ["node.kubernetes.io/unreachable", "node.kubernetes.io/not-ready"]
		_tolerated_for_ever(tolerations, taint)
	]
	count(pinning) > 0

	msg := concat("", [
		"its pods would stay on a dead node for ever: the first toleration that matches ",
		concat(" and ", pinning),
		" has no tolerationSeconds; list each of these keys first, with operator: Exists, ",
		"effect: NoExecute and tolerationSeconds: 120",
	])
}

# Kubernetes looks only at the first toleration that matches a taint.
_tolerated_for_ever(tolerations, taint) if {
	matching := [toleration |
		some toleration in tolerations
		_matches(toleration, taint)
	]
	object.get(matching[0], "tolerationSeconds", null) == null
}

_matches(toleration, taint) if {
	object.get(toleration, "effect", "") in {"", null, "NoExecute"}
	object.get(toleration, "key", "") in {"", null, taint}
	_matches_empty_value(toleration)
}

_matches_empty_value(toleration) if toleration.operator == "Exists"

_matches_empty_value(toleration) if {
	object.get(toleration, "operator", "") in {"", null, "Equal"}
	object.get(toleration, "value", "") in {"", null}
}
