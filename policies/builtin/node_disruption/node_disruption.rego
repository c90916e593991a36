# METADATA
# title: Draining, rebooting or replacing nodes needs approval
# description: >-
#   Holds each change that drains, reboots or replaces nodes, or whose effect on them is unknown.
#   A change that only reloads or restarts a service on them gives a warning.
package gitopsctl.builtin.node_disruption

hold contains _finding(disruption, effect) if {
	some disruption in input.forecast.disruptions
	not disruption.action in {"none", "reload", "restart"}
	effect := object.get(_effects, disruption.action, "has an unknown effect on nodes")
}

warn contains _finding(disruption, _effects[disruption.action]) if {
	some disruption in input.forecast.disruptions
	disruption.action in {"reload", "restart"}
}

# The Secret that these make can change later with no commit, and so with no gate.
warn contains {"msg": disruption.message, "object": disruption.object} if {
	some disruption in input.forecast.disruptions
	disruption.action == "none"
	disruption.object.kind in {"ClusterExternalSecret", "ExternalSecret", "SealedSecret"}
}

_effects := {
	"reload": "reloads a service on nodes",
	"restart": "restarts a service on nodes",
	"drain": "drains nodes",
	"reboot": "reboots nodes",
	"replace": "replaces nodes",
}

_finding(disruption, effect) := {
	"msg": trim_suffix(sprintf("this change %s: %s", [effect, disruption.message]), ": "),
	"object": disruption.object,
}
