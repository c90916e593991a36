package gitopsctl.builtin.single_backend_test

import data.gitopsctl.builtin.single_backend

_target := {"namespace": "shop", "name": "api"}

_api := {
	"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.example.com"},
	"spec": {"service": _target},
}

_webhook(fields) := {
	"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": {"name": "w"},
	"webhooks": [object.union({"clientConfig": {"service": _target}}, fields)],
}

_warned(client, kind, spec) := kinds if {
	service := {"apiVersion": "v1", "kind": "Service", "metadata": _target, "spec": {"selector": {"app": "api"}}}
	backend := {
		"apiVersion": "apps/v1", "kind": kind, "metadata": _target,
		"spec": object.union({"template": {"metadata": {"labels": {"app": "api"}}}}, spec),
	}
	kinds := [warning.object.kind | some warning in single_backend.warn] with input.objects as [client, service, backend]
}

test_api_on_one_pod if _warned(_api, "Deployment", {"replicas": 1}) == ["APIService"]

test_api_on_two_pods if _warned(_api, "Deployment", {"replicas": 2}) == []

test_api_on_a_daemon_set if _warned(_api, "DaemonSet", {}) == []

test_defaults_are_one_pod_and_failing_closed if {
	_warned(_webhook({}), "Deployment", {}) == ["ValidatingWebhookConfiguration"]
}

test_webhook_that_fails_open if _warned(_webhook({"failurePolicy": "Ignore"}), "Deployment", {}) == []

test_backend_in_another_source if single_backend.warn == set() with input.objects as [_api]
