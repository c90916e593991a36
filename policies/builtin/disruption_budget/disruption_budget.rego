# METADATA
# title: A budget should allow an eviction
# description: >-
#   Warns of a PodDisruptionBudget that allows no eviction even when all its pods are ready,
#   and of a workload under two budgets. Either blocks every drain.
# custom:
#   subjects: [PodDisruptionBudget]
#   related: [
#     DaemonSet, Deployment, DeploymentConfig, ReplicaSet, Rollout, StatefulSet,
#     HorizontalPodAutoscaler, ScaledObject]
#   fields: [
#     spec.selector, spec.minAvailable, spec.maxUnavailable,
#     spec.replicas, spec.template.metadata.labels, spec.scaleTargetRef, spec.minReplicas, spec.minReplicaCount]
package gitopsctl.builtin.disruption_budget

import data.gitopsctl.builtin.lib
import data.gitopsctl.builtin.workloads

warn contains {"msg": msg, "object": budget.ref} if {
	some budget in _budgets
	msg := sprintf(
		"it never allows an eviction, and so blocks every drain: %s; set maxUnavailable: 1 instead",
		[_why_stuck(budget.spec, budget.workloads)],
	)
}

warn contains {"msg": msg, "object": workload} if {
	some workload in {cover.workload | some cover in _covers}
	names := {cover.budget | some cover in _covers; cover.workload == workload}
	count(names) > 1
	msg := sprintf(
		"its pods are under the budgets %s, and the API server evicts no pod that is under two; keep one",
		[concat(" and ", names)],
	)
}

# A budget without a selector covers no pod.
_budgets := [{"ref": ref, "spec": budget.spec, "workloads": workloads.selected(ref.namespace, budget.spec.selector)} |
	some budget in input.objects
	budget.kind == "PodDisruptionBudget"
	is_object(budget.spec.selector)
	ref := lib.ref(budget)
]

_covers := [{"workload": workload.ref, "budget": budget.ref.name} |
	some budget in _budgets
	some workload in budget.workloads
]

_why_stuck(spec, covered) := sprintf("maxUnavailable is %v", [spec.maxUnavailable]) if {
	spec.maxUnavailable in {0, "0%"}
} else := "minAvailable is 100%" if {
	spec.minAvailable == "100%"
} else := sprintf("minAvailable is %v, and the pods that it covers number %v", [spec.minAvailable, pods]) if {
	pods := workloads.pod_count(covered)
	pods > 0
	_required(spec.minAvailable, pods) >= pods
}

_required(minimum, _) := minimum if is_number(minimum)

# Kubernetes rounds a percentage up.
_required(minimum, pods) := ceil((to_number(trim_suffix(minimum, "%")) * pods) / 100) if {
	is_string(minimum)
	regex.match(`^(0|[1-9]\d{0,2})%$`, minimum)
}
