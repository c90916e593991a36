# METADATA
# title: Helpers for any policy
package gitopsctl.builtin.lib

# METADATA
# description: The REF of a manifest, as findings and edges name objects.
ref(manifest) := {
	"group": group(manifest),
	"kind": manifest.kind,
	"namespace": object.get(manifest, ["metadata", "namespace"], ""),
	"name": object.get(manifest, ["metadata", "name"], ""),
}

# METADATA
# description: The API group of a manifest, which is "" for the core group.
group(manifest) := parts[0] if {
	parts := split(manifest.apiVersion, "/")
	count(parts) == 2
} else := ""

# METADATA
# description: The pod template of a workload, or the Pod itself. Undefined for other kinds.
# scope: document
pod_template(manifest) := manifest if manifest.kind == "Pod"

pod_template(manifest) := manifest.spec.jobTemplate.spec.template if manifest.kind == "CronJob"

pod_template(manifest) := manifest.spec.template if manifest.kind in {
	"DaemonSet", "Deployment", "DeploymentConfig", "Job",
	"ReplicaSet", "ReplicationController", "Rollout", "StatefulSet",
}

# METADATA
# description: The changes that drain, reboot or replace nodes, or may, and that are still to be made.
pending_disruptions contains disruption if {
	some disruption in input.forecast.disruptions
	disruption.action in {"drain", "reboot", "replace", "unknown"}
	not disruption.object in _done
}

_done := {change.object |
	some change in input.changes
	change.done
}
