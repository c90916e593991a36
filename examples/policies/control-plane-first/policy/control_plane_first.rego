# METADATA
# title: The control plane before the workers
package gitopsctl.gates.control_plane_first

import data.gitopsctl.builtin.lib

# These range over input.objects, not input.changes, so that a second sync still
# waits for a control-plane part that the first one wrote and that is not healthy.
order contains {"before": first, "after": second} if {
	some first in _for_role({"control-plane", "master"})
	some second in _for_role({"worker"})
	first != second
	first.kind == second.kind
}

_for_role(roles) := {lib.ref(manifest) |
	some manifest in input.objects
	some role in roles
	_has_role(manifest, role)
}

_has_role(manifest, role) if manifest.metadata.labels["machineconfiguration.openshift.io/role"] == role

_has_role(manifest, role) if lib.pod_template(manifest).spec.nodeSelector[concat("/", ["node-role.kubernetes.io", role])]
