# METADATA
# title: No new disruption while nodes are in trouble
# description: >-
#   Holds the changes that disrupt nodes while a MachineConfigPool is degraded or a node is down,
#   or if that cannot be read. If the change is the repair, approve it.
package gitopsctl.builtin.unhealthy_cluster

import data.gitopsctl.builtin.lib

hold contains {"msg": msg, "object": disruption.object} if {
	some disruption in lib.pending_disruptions
	some trouble in _troubles
	msg := sprintf("it would disrupt nodes while %s; see to that first, or approve the plan to go ahead", [trouble])
}

_troubles contains sprintf("pool %s is degraded", [pool.name]) if {
	some pool in input.cluster.pools
	pool.degraded
}

_troubles contains sprintf("node %s is down", [_down[0]]) if count(_down) == 1

_troubles contains sprintf("%d nodes are down (%s and others)", [count(_down), _down[0]]) if count(_down) > 1

_troubles contains "the state of the nodes is not known" if "nodes" in input.cluster.unknown

# Only OpenShift has pools.
_troubles contains "the state of the pools is not known" if {
	"pools" in input.cluster.unknown
	input.cluster.versions.openshift != ""
}

_down := sort([node.name |
	some node in input.cluster.nodes
	not node.ready
])
