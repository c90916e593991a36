# METADATA
# title: Migrations before Deployments
package gitopsctl.gates.migrations_first

import data.gitopsctl.builtin.lib

order contains {"before": lib.ref(job), "after": lib.ref(deployment)} if {
	some job in _migrations
	some deployment in input.objects
	deployment.kind == "Deployment"
	_application(deployment) == _application(job)
}

_migrations contains job if {
	some job in input.objects
	job.kind == "Job"
	job.metadata.labels["app.kubernetes.io/component"] == "migration"
}

_application(manifest) := [manifest.metadata.namespace, manifest.metadata.labels["app.kubernetes.io/part-of"]]
