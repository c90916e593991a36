# METADATA
# title: Scaling a workload to zero needs approval
# description: Replace this example with a rule of your own.
package gitopsctl.gates.example

# The sets deny, hold, wait and warn give findings, and order gives edges.
# To see the input, run: gitopsctl policy input SOURCE
hold contains {"msg": "this scales the workload to zero", "object": change.object} if {
	some change in input.changes
	change.before.spec.replicas > 0
	change.after.spec.replicas == 0
}
