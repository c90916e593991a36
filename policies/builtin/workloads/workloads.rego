# METADATA
# title: Finds the workloads of the source that a selector picks
package gitopsctl.builtin.workloads

import data.gitopsctl.builtin.lib

# METADATA
# description: The workloads in a namespace whose pods a label selector matches, as {ref, labels, pods}.
selected(namespace, selector) := [workload |
	some workload in _candidates(namespace, object.get(selector, "matchLabels", {}))
	_matches(selector, workload.labels)
]

# METADATA
# description: The fewest pods that some workloads run together. Undefined if that is not known.
pod_count(workloads) := sum([workload.pods | some workload in workloads]) if {
	every workload in workloads {
		is_number(workload.pods)
	}
}

_all := [{"ref": ref, "labels": manifest.spec.template.metadata.labels, "pods": _pods(manifest, ref)} |
	some manifest in input.objects
	manifest.kind in {"DaemonSet", "Deployment", "DeploymentConfig", "ReplicaSet", "Rollout", "StatefulSet"}
	ref := lib.ref(manifest)
]

_pods(manifest, ref) := "one on each node" if {
	ref.kind == "DaemonSet"
} else := minimum if {
	minimum := max(_minimums[[ref.namespace, ref.kind, ref.name]])
} else := object.get(manifest.spec, "replicas", 1)

# Trying every workload for every selector would be quadratic, so start from the selector's rarest label.
_candidates(namespace, labels) := rarest if {
	[_, key] := min({[count(found), key] |
		some key, value in labels
		found := object.get(_by_label, [[namespace, key, value]], [])
	})
	rarest := object.get(_by_label, [[namespace, key, labels[key]]], [])
} else := object.get(_by_namespace, namespace, [])

# OPA groups by comprehensions of this form in linear time, and by `_by_label[key] contains ...` in quadratic time.
_by_label := {key: found |
	some key in {entry.key | some entry in _labels}
	found := [entry.workload | some entry in _labels; entry.key == key]
}

_labels := [{"key": [workload.ref.namespace, key, value], "workload": workload} |
	some workload in _all
	some key, value in workload.labels
]

_by_namespace := {namespace: found |
	some namespace in {workload.ref.namespace | some workload in _all}
	found := [workload | some workload in _all; workload.ref.namespace == namespace]
}

_minimums := {target: found |
	some target in {scaler.target | some scaler in _scalers}
	found := [scaler.minimum | some scaler in _scalers; scaler.target == target]
}

_scalers := [{"target": target, "minimum": object.get(manifest.spec, field, 1)} |
	some manifest in input.objects
	field := _minimum_fields[manifest.kind]
	scaled := manifest.spec.scaleTargetRef
	target := [lib.ref(manifest).namespace, object.get(scaled, "kind", "Deployment"), scaled.name]
]

_minimum_fields := {"HorizontalPodAutoscaler": "minReplicas", "ScaledObject": "minReplicaCount"}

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
