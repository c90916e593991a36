# METADATA
# title: The tuning agent reboots workers for new kernel arguments
package gitopsctl.disruptors.node_agent

kinds := [{"group": "", "kind": "ConfigMap"}]

result := {
	"action": _effect.action,
	"message": _effect.message,
	"nodeSelector": {"matchLabels": {"node-role.kubernetes.io/worker": ""}},
	"maxUnavailable": 1,
} if {
	input.object.name == "tuning-agent"
}

_effect := {"action": "reboot", "message": "the tuning agent reboots each node to change its kernel arguments"} if {
	_kernel_arguments_may_change
} else := {"action": "reload", "message": "the tuning agent rereads its settings"}

_kernel_arguments_may_change if _kernel_arguments(input.before) != _kernel_arguments(input.after)

# What could not be compared has possibly changed.
_kernel_arguments_may_change if count(input.unknownPaths) > 0

# The manifest is null before a create and after a delete.
_kernel_arguments(manifest) := arguments if {
	arguments := manifest.data.kernelArguments
} else := ""
