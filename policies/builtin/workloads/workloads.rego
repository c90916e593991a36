# METADATA
# title: Finds the workloads of the source that a selector picks
package gitopsctl.builtin.workloads

import data.gitopsctl.builtin.lib

# METADATA
# description: The workloads in a namespace whose pods a label selector matches, as {ref, labels, pods}.
selected(namespace, selector) := {workload |
	some workload in _candidates(namespace, object.get(selector, "matchLabels", {}))
	_matches(selector, workload.labels)
}

# METADATA
# description: The fewest pods that some workloads run together. Undefined if that is not known.
pod_count(workloads) := sum([workload.pods | some workload in workloads]) if {
	every workload in workloads {
		is_number(workload.pods)
	}
}

_all := {{"ref": ref, "labels": manifest.spec.template.metadata.labels, "pods": _pods(manifest, ref)} |
	some manifest in input.objects
	manifest.kind in {"DaemonSet", "Deployment", "DeploymentConfig", "ReplicaSet", "Rollout", "StatefulSet"}
	ref := lib.ref(manifest)
}

_pods(manifest, ref) := "one on each node" if {
	ref.kind == "DaemonSet"
} else := minimum if {
	minimum := max(_minimums[[ref.namespace, ref.kind, ref.name]])
} else := object.get(manifest.spec, "replicas", 1)

# Trying every workload for every selector would be quadratic, so start from the selector's rarest label.
_candidates(namespace, labels) := rarest if {
	[_, key] := min({[count(_labelled(namespace, key, value)), key] | some key, value in labels})
	rarest := _labelled(namespace, key, labels[key])
} else := object.get(_indexes.by_namespace, namespace, set())

_labelled(namespace, key, value) := object.get(_indexes.by_label, [[namespace, key, value]], set())

# Read through these two rules, an index is built once. Read directly, it is built again for each key.
_indexes := {"by_label": _by_label, "by_namespace": _by_namespace}

_minimums := _autoscaled

_by_label[[workload.ref.namespace, key, value]] contains workload if {
	some workload in _all
	some key, value in workload.labels
}

_by_namespace[workload.ref.namespace] contains workload if some workload in _all

_autoscaled[[lib.ref(scaler).namespace, target.kind, target.name]] contains minimum if {
	some scaler in input.objects
	field := {"HorizontalPodAutoscaler": "minReplicas", "ScaledObject": "minReplicaCount"}[scaler.kind]
	target := object.union({"kind": "Deployment"}, scaler.spec.scaleTargetRef)
	minimum := object.get(scaler.spec, field, 1)
}

_matches(selector, labels) if {
	not _lacks_label(selector, labels)
	not _fails_expression(selector, labels)
}

_lacks_label(selector, labels) if {
	some key, value in selector.matchLabels
	object.get(labels, key, null) != value
}

_fails_expression(selector, labels) if {
	some expression in selector.matchExpressions
	not _meets(expression.operator, object.get(expression, "values", []), object.get(labels, expression.key, null))
}

_meets("In", values, value) if value in values

_meets("NotIn", values, value) if not value in values

_meets("Exists", _, value) if value != null

_meets("DoesNotExist", _, null)
