# METADATA
# title: Deletions that are large or cannot be undone need approval
# description: >-
#   Holds the deletions of a plan that empties a unit, or that removes more than half of a unit
#   of ten or more objects, and any deletion of a Namespace, CRD, volume, Node or piece of
#   platform configuration.
package gitopsctl.builtin.prune_safety

hold contains {"msg": _mass_deletion, "object": ref} if some ref in _deleted

hold contains {"msg": msg, "object": change.object} if {
	some change in input.changes
	verb := {"delete": "deleting", "replace": "replacing"}[change.action]
	msg := sprintf("%s it %s", [verb, _harm(change.object)])
}

_deleted := [change.object |
	some change in input.changes
	change.action == "delete"
]

_leaving := [change.object |
	some change in input.changes
	change.action in {"delete", "release"}
]

_mass_deletion := "the plan deletes everything in the unit; check the source's path and ref" if {
	input.unit.size > 0
	count(_leaving) >= input.unit.size
} else := sprintf("the plan deletes %d of the unit's %d objects", [count(_deleted), input.unit.size]) if {
	input.unit.size >= 10
	count(_deleted) * 2 > input.unit.size
}

_harm(ref) := harm if {
	harm := _harm_by_kind[ref.group][ref.kind]
} else := "removes configuration that the platform depends on" if {
	_is_platform_configuration(ref)
}

_harm_by_kind := {
	"": {
		"Namespace": "deletes everything in the namespace",
		"Node": "takes the node and its pods out of the cluster",
		"PersistentVolume": "can destroy the volume's data",
		"PersistentVolumeClaim": "can destroy the volume's data",
	},
	"apiextensions.k8s.io": {"CustomResourceDefinition": "deletes every object of that kind"},
	"machineconfiguration.openshift.io": {"MachineConfigPool": "leaves its nodes without their configuration"},
}

# OpenShift's cluster-wide settings and operators, such as Proxy cluster and IngressController default.
_is_platform_configuration(ref) if {
	regex.match(`(^|\.)(config|operator)\.openshift\.io$`, ref.group)
	ref.name in {"cluster", "default", "version"}
}

# The pull secret, CA bundles and the credentials of identity providers.
_is_platform_configuration(ref) if {
	ref.group == ""
	ref.kind in {"ConfigMap", "Secret"}
	ref.namespace in {"openshift-config", "openshift-config-managed"}
}

_is_platform_configuration(ref) if {
	ref.group == ""
	ref.kind == "ConfigMap"
	ref.namespace == "kube-system"
	ref.name in {"aws-auth", "coredns", "kube-dns", "kube-proxy", "kubeadm-config", "kubelet-config"}
}
