package health

import "strings"

// statuslessKinds are common kinds whose controllers report no health when all is well, even if their CRDs declare
// a status. The keys have the same form as in rules.
var statuslessKinds = wordSet(`
	AlertmanagerConfig.monitoring.coreos.com PodMonitor.monitoring.coreos.com Probe.monitoring.coreos.com
	PrometheusRule.monitoring.coreos.com ScrapeConfig.monitoring.coreos.com ServiceMonitor.monitoring.coreos.com

	AnalysisTemplate.argoproj.io AppProject.argoproj.io ClusterAnalysisTemplate.argoproj.io
	ClusterWorkflowTemplate.argoproj.io CronWorkflow.argoproj.io WorkflowTemplate.argoproj.io

	*.extensions.istio.io *.networking.istio.io *.security.istio.io *.telemetry.istio.io
	*.traefik.io *.traefik.containo.us *.metallb.io *.crd.projectcalico.org *.projectcalico.org *.configuration.konghq.com
	*.cilium.io *.policy.networking.k8s.io NetworkAttachmentDefinition.k8s.cni.cncf.io
	ReferenceGrant.gateway.networking.k8s.io EnvoyProxy.gateway.envoyproxy.io HTTPRouteFilter.gateway.envoyproxy.io
	ServiceProfile.linkerd.io AuthorizationPolicy.policy.linkerd.io MeshTLSAuthentication.policy.linkerd.io
	NetworkAuthentication.policy.linkerd.io Server.policy.linkerd.io ServerAuthorization.policy.linkerd.io
	BackendConfig.cloud.google.com FrontendConfig.networking.gke.io IngressClassParams.elbv2.k8s.aws

	Alert.notification.toolkit.fluxcd.io Provider.notification.toolkit.fluxcd.io
	Composition.apiextensions.crossplane.io EnvironmentConfig.apiextensions.crossplane.io
	ControllerConfig.pkg.crossplane.io DeploymentRuntimeConfig.pkg.crossplane.io ImageConfig.pkg.crossplane.io
	ClusterTriggerAuthentication.keda.sh TriggerAuthentication.keda.sh *.generators.external-secrets.io
	ClusterImageCatalog.postgresql.cnpg.io ImageCatalog.postgresql.cnpg.io Pooler.postgresql.cnpg.io ScheduledBackup.postgresql.cnpg.io
	SecretProviderClass.secrets-store.csi.x-k8s.io VolumeSnapshotClass.snapshot.storage.k8s.io
	Pipeline.tekton.dev StepAction.tekton.dev Task.tekton.dev TriggerBinding.triggers.tekton.dev TriggerTemplate.triggers.tekton.dev
	Config.config.gatekeeper.sh SyncSet.syncset.gatekeeper.sh Instrumentation.opentelemetry.io
	CleanupPolicy.kyverno.io ClusterCleanupPolicy.kyverno.io PolicyException.kyverno.io
	VerticalPodAutoscaler.autoscaling.k8s.io VolumeSnapshotLocation.velero.io RecurringJob.longhorn.io

	*.autoscaling.openshift.io *.console.openshift.io *.user.openshift.io ImageContentSourcePolicy.operator.openshift.io
	MachineConfig.machineconfiguration.openshift.io SecurityContextConstraints.security.openshift.io
	Template.template.openshift.io Tuned.tuned.openshift.io OperatorGroup.operators.coreos.com
	BuildConfig.build.openshift.io ClusterResourceQuota.quota.openshift.io ImageStream.image.openshift.io`)

func isStatusless(s subject) bool {
	group, kind := s.kind.Group, s.kind.Kind
	return statuslessKinds[kind+"."+group] || statuslessKinds["*."+group] ||
		isCrossplane(group) && strings.HasSuffix(kind, "ProviderConfig") ||
		strings.HasSuffix(group, "cluster.x-k8s.io") && strings.HasSuffix(kind, "Template") ||
		kind == "HelmRepository" && group == "source.toolkit.fluxcd.io" && s.text("spec.type") == "oci"
}
