package gitopsctl.gates.migrations_first_test

import data.gitopsctl.gates.migrations_first

_object(kind, name, application, component) := {"apiVersion": "example/v1", "kind": kind, "metadata": {
	"namespace": "prod", "name": name,
	"labels": {"app.kubernetes.io/part-of": application, "app.kubernetes.io/component": component},
}}

test_only_the_applications_own_deployments_wait if {
	edges := migrations_first.order with input.objects as [
		_object("Job", "migrate", "shop", "migration"),
		_object("Job", "report", "shop", "reporting"),
		_object("Deployment", "web", "shop", "frontend"),
		_object("Deployment", "blog", "blog", "frontend"),
	]
	[[edge.before.name, edge.after.name] | some edge in edges] == [["migrate", "web"]]
}
