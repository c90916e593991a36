package health

import (
	"strings"

	"k8s.io/client-go/kubernetes/scheme"
)

// rules are keyed by Kind.group, or by *.group for every other kind of a group.
var rules = map[string]rule{
	"APIService.apiregistration.k8s.io":             apiService,
	"CustomResourceDefinition.apiextensions.k8s.io": customResourceDefinition,

	"CronJob.batch":         cronJob,
	"DaemonSet.apps":        observed(daemonSet),
	"Deployment.apps":       observed(deployment),
	"Job.batch":             job,
	"Pod":                   pod,
	"ReplicaSet.apps":       observed(replicaSet),
	"ReplicationController": observed(replicaSet),
	"StatefulSet.apps":      observed(statefulSet),

	"HorizontalPodAutoscaler.autoscaling": horizontalPodAutoscaler,
	"Ingress.extensions":                  loadBalanced,
	"Ingress.networking.k8s.io":           loadBalanced,
	"Namespace":                           namespace,
	"Node":                                node,
	"PersistentVolume":                    persistentVolume,
	"PersistentVolumeClaim":               persistentVolumeClaim,
	"PodDisruptionBudget.policy":          observed(podDisruptionBudget),
	"Service":                             service,

	"*.config.openshift.io":                               existence,
	"*.operator.openshift.io":                             custom(openShiftOperator),
	"ClusterOperator.config.openshift.io":                 clusterOperator,
	"ClusterVersion.config.openshift.io":                  observed(clusterVersion),
	"MachineConfigPool.machineconfiguration.openshift.io": machineConfigPool,
	"Route.route.openshift.io":                            route,
	"MachineHealthCheck.machine.openshift.io":             custom(machineHealthCheck),

	"ContainerRuntimeConfig.machineconfiguration.openshift.io": custom(nodeConfig),
	"KubeletConfig.machineconfiguration.openshift.io":          custom(nodeConfig),

	"CatalogSource.operators.coreos.com":         custom(catalogSource),
	"ClusterServiceVersion.operators.coreos.com": custom(byPhase),
	"InstallPlan.operators.coreos.com":           custom(byPhase),
	"Subscription.operators.coreos.com":          custom(subscription),

	"*.gateway.networking.k8s.io":            custom(routeOrPolicy),
	"Gateway.gateway.networking.k8s.io":      custom(gateway),
	"GatewayClass.gateway.networking.k8s.io": custom(gatewayClass),
	"ListenerSet.gateway.networking.k8s.io":  custom(gateway),
	"*.gateway.solo.io":                      custom(gloo),
	"*.gloo.solo.io":                         custom(gloo),

	"Certificate.cert-manager.io":               custom(certificate),
	"ClusterIssuer.cert-manager.io":             custom(readyOrFailed),
	"Issuer.cert-manager.io":                    custom(readyOrFailed),
	"*.external-secrets.io":                     custom(externalSecret),
	"ClusterExternalSecret.external-secrets.io": custom(clusterExternalSecret),

	"Alertmanager.monitoring.coreos.com":    custom(prometheus),
	"Prometheus.monitoring.coreos.com":      custom(prometheus),
	"PrometheusAgent.monitoring.coreos.com": custom(prometheus),
	"ThanosRuler.monitoring.coreos.com":     custom(prometheus),

	"*.karpenter.k8s.aws":        custom(karpenter),
	"*.karpenter.sh":             custom(karpenter),
	"ScaledJob.keda.sh":          custom(keda),
	"ScaledObject.keda.sh":       custom(keda),
	"*.eventing.knative.dev":     custom(readyOrFailed),
	"*.serving.knative.dev":      custom(readyOrFailed),
	"*.kafka.strimzi.io":         custom(strimzi),
	"Backup.postgresql.cnpg.io":  custom(runToCompletion),
	"Cluster.postgresql.cnpg.io": custom(postgresCluster),

	"*.constraints.gatekeeper.sh":        custom(gatekeeper),
	"*.expansion.gatekeeper.sh":          custom(gatekeeper),
	"*.mutations.gatekeeper.sh":          custom(gatekeeper),
	"*.templates.gatekeeper.sh":          custom(gatekeeper),
	"CiliumLoadBalancerIPPool.cilium.io": custom(ciliumPool),

	"AnalysisRun.argoproj.io": custom(runToCompletion),
	"Experiment.argoproj.io":  custom(runToCompletion),
	"Rollout.argoproj.io":     custom(rollout),
	"Workflow.argoproj.io":    custom(runToCompletion),
}

func ruleFor(s subject) rule {
	group := s.kind.Group
	if check, ok := rules[s.kind.GroupKind().String()]; ok {
		return check
	}
	if check, ok := rules["*."+group]; ok {
		return check
	}
	switch {
	case strings.HasSuffix(group, ".toolkit.fluxcd.io") && !isStatusless(s):
		return custom(flux)
	case strings.HasSuffix(group, "cluster.x-k8s.io"):
		return custom(clusterAPI)
	case isCrossplane(group):
		return custom(crossplane)
	case scheme.Scheme.IsGroupRegistered(group):
		return existence
	}
	return general
}
