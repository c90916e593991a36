# METADATA
# title: The API server should not depend on one pod
# description: >-
#   Warns of an APIService, or a webhook that fails closed, whose Service has a single pod behind it.
#   The Service and its workload must be in the same source.
# custom:
#   subjects: [APIService, MutatingWebhookConfiguration, ValidatingWebhookConfiguration]
#   related: [
#     Service, DaemonSet, Deployment, DeploymentConfig, ReplicaSet, Rollout, StatefulSet,
#     HorizontalPodAutoscaler, ScaledObject]
#   fields: [
#     webhooks, spec.service, spec.selector,
#     spec.replicas, spec.template.metadata.labels, spec.scaleTargetRef, spec.minReplicas, spec.minReplicaCount]
package gitopsctl.builtin.single_backend

import data.gitopsctl.builtin.lib
import data.gitopsctl.builtin.workloads

warn contains {"msg": msg, "object": lib.ref(api)} if {
	some api in input.objects
	api.kind == "APIService"
	msg := sprintf(
		"it rests on the one pod of %s, so the API is down whenever that pod moves; run two replicas",
		[_only_backend(api.spec.service)],
	)
}

warn contains {"msg": msg, "object": lib.ref(configuration)} if {
	some configuration in input.objects
	configuration.kind in {"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}
	some webhook in configuration.webhooks
	object.get(webhook, "failurePolicy", "Fail") != "Ignore"
	msg := sprintf(
		"it fails closed and rests on the one pod of %s, so requests are refused whenever that pod moves; run two replicas",
		[_only_backend(webhook.clientConfig.service)],
	)
}

_only_backend(service) := sprintf("%s %s/%s", [backend.ref.kind, backend.ref.namespace, backend.ref.name]) if {
	selector := _selectors[[service.namespace, service.name]]
	backends := workloads.selected(service.namespace, {"matchLabels": selector})
	workloads.pod_count(backends) == 1
	some backend in backends
	backend.pods == 1
}

_selectors := {[ref.namespace, ref.name]: service.spec.selector |
	some service in input.objects
	service.kind == "Service"
	ref := lib.ref(service)
	ref.group == ""
	is_object(service.spec.selector)
	count(service.spec.selector) > 0
}
