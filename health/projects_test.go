package health_test

import "testing"

func TestOpenShift(t *testing.T) {
	const (
		pool     = "machineconfiguration.openshift.io/v1 MachineConfigPool"
		operator = "config.openshift.io/v1 ClusterOperator"
		version  = "config.openshift.io/v1 ClusterVersion"
		kubelet  = "machineconfiguration.openshift.io/v1 KubeletConfig"
		olm      = "operators.coreos.com/v1alpha1 Subscription"
		updated  = "configuration: {name: a}, machineCount: 2, updatedMachineCount: 2, readyMachineCount: 2, "
		stuck    = "status: {observedGeneration: 1, machineCount: 17, conditions: [{type: Updating, status: 'True'}, {type: Degraded, status: 'True'}," +
			" {type: NodeDegraded, status: 'True', message: 'Node n1 is reporting: failed to drain'}]}"
	)
	check(t, map[string]example{
		"pool, done":           {pool, "", counts("configuration: {name: a}", updated+list("Updated=True")), "Healthy"},
		"pool, newly rendered": {pool, "", counts("configuration: {name: b}", updated+list("Updated=True")), "Progressing"},
		"pool, paused":         {pool, "", counts("paused: true, configuration: {name: b}", updated+list("Updated=False")), "Suspended"},
		"pool, stuck":          {pool, "", stuck, "Degraded: Node n1 is reporting: failed to drain; 0 of 17"},
		"operator, well":       {operator, "", conditions("Available=True", "Degraded=False"), "Healthy"},
		"operator, half told":  {operator, "", conditions("Available=True"), "Progressing"},
		"operator, degraded":   {operator, "", conditions("Available=True", "Degraded=True"), "Degraded"},
		"version, reached":     {version, "", counts("desiredUpdate: {version: 4.18.1}", "history: [{version: 4.18.1, state: Completed}]"), "Healthy"},
		"version, not begun":   {version, "", counts("desiredUpdate: {version: 4.18.2}", "history: [{version: 4.18.1, state: Completed}]"), "Progressing"},
		"version, refused":     {version, "", counts("", list("ReleaseAccepted=False")), "Degraded"},
		"kubelet, refused":     {kubelet, "", conditions("Success=True", "Failure=False"), "Degraded"},
		"kubelet, mended":      {kubelet, "", conditions("Failure=True", "Success=True"), "Healthy"},
		"a health check":       {"machine.openshift.io/v1beta1 MachineHealthCheck", "", conditions("RemediationAllowed=True"), "Healthy"},
		"configuration":        {"config.openshift.io/v1 Proxy", "", "", "Healthy"},
		"a rejected route":     {"route.openshift.io/v1 Route", "", "status: {ingress: [{" + list("Admitted=False/HostAlreadyClaimed") + "}]}", "Degraded"},
		"an ingress operator":  {"operator.openshift.io/v1 IngressController", "", conditions("Available=True", "DNSManaged=False"), "Healthy"},
		"installed":            {olm, "", "status: {state: AtLatestKnown, installedCSV: a}", "Healthy"},
		"unresolved":           {olm, "", conditions("ResolutionFailed=True"), "Degraded"},
		"never approved":       {olm, "", conditions("InstallPlanPending=True/RequiresApproval"), "Progressing"},
		"a CSV's past":         {"operators.coreos.com/v1alpha1 ClusterServiceVersion", "", "status: {phase: Succeeded, conditions: [{phase: Failed}]}", "Healthy"},
		"a catalog":            {"operators.coreos.com/v1alpha1 CatalogSource", "", "status: {connectionState: {lastObservedState: TRANSIENT_FAILURE}}", "Degraded"},
	})
}

func TestProjects(t *testing.T) {
	const (
		certificate = "cert-manager.io/v1 Certificate"
		route       = "gateway.networking.k8s.io/v1 HTTPRoute"
		prometheus  = "monitoring.coreos.com/v1 Prometheus"
		bucket      = "s3.aws.upbound.io/v1beta1 Bucket"
		postgres    = "postgresql.cnpg.io/v1 Cluster"
		constraint  = "constraints.gatekeeper.sh/v1beta1 K8sRequiredLabels"
		addresses   = "cilium.io/v2 CiliumLoadBalancerIPPool"
		release     = "helm.toolkit.fluxcd.io/v2 HelmRelease"
	)
	accepted := "status: {parents: [{" + list("Accepted=False@1") + "}, {" + list("Accepted=True@2") + "}]}"
	check(t, map[string]example{
		"certificate, issuing":   {certificate, "", conditions("Ready=False/DoesNotExist@2", "Issuing=True@2"), "Progressing"},
		"certificate, refused":   {certificate, "", conditions("Ready=False/DoesNotExist@2", "Issuing=False/Failed@2"), "Degraded"},
		"gateway, new":           {"gateway.networking.k8s.io/v1 Gateway", "", conditions("Accepted=True@2"), "Progressing: Programmed"},
		"route, accepted":        {route, "", accepted, "Healthy"},
		"route, half accepted":   {route, "", "spec: {parentRefs: [{}, {}]}\n" + accepted, "Progressing: 1 of 2 parents"},
		"a reference grant":      {"gateway.networking.k8s.io/v1beta1 ReferenceGrant", "", "", "Healthy"},
		"gloo, rejected":         {"gloo.solo.io/v1 Upstream", "", "status: {statuses: {a: {state: 1}, b: {state: 2, reason: bad host}}}", "Degraded: bad host"},
		"external secret, old":   {"external-secrets.io/v1 ExternalSecret", "", "status: {syncedResourceVersion: 1-abc, " + list("Ready=True") + "}", "Progressing"},
		"external secret, bad":   {"external-secrets.io/v1 ExternalSecret", "", conditions("Ready=False/SecretSyncedError"), "Degraded"},
		"prometheus, rolling":    {prometheus, "", "status: {replicas: 2, updatedReplicas: 1, " + list("Available=True@2") + "}", "Progressing"},
		"prometheus, refused":    {prometheus, "", conditions("Available=True@2", "Reconciled=False@2"), "Degraded"},
		"machines, rolling":      {"cluster.x-k8s.io/v1beta2 MachineDeployment", "", counts("replicas: 3", "upToDateReplicas: 1, "+list("Available=True")), "Progressing: 1 of 3"},
		"a machine template":     {"infrastructure.cluster.x-k8s.io/v1beta2 AWSMachineTemplate", "", "", "Healthy"},
		"a claim, launching":     {"karpenter.sh/v1 NodeClaim", "", conditions("Launched=True", "Registered=False/NodePending", "Ready=False"), "Progressing"},
		"a pool, unusable":       {"karpenter.sh/v1 NodePool", "", conditions("Ready=False/UnhealthyDependents"), "Degraded"},
		"crossplane, creating":   {bucket, "", conditions("Synced=True"), "Progressing"},
		"crossplane, unsynced":   {bucket, "", conditions("Ready=True", "Synced=False/ReconcileError"), "Degraded"},
		"crossplane, paused":     {bucket, "annotations: {crossplane.io/paused: 'true'}", conditions("Synced=False/ReconcilePaused"), "Suspended"},
		"keda, idle":             {"keda.sh/v1alpha1 ScaledObject", "", conditions("Ready=True", "Active=False"), "Healthy"},
		"keda, on its fallback":  {"keda.sh/v1alpha1 ScaledObject", "", conditions("Ready=True", "Fallback=True"), "Degraded"},
		"knative, deploying":     {"serving.knative.dev/v1 Service", "", conditions("Ready=Unknown/RevisionMissing"), "Progressing"},
		"kafka, creating":        {"kafka.strimzi.io/v1beta2 Kafka", "", conditions("NotReady=True/Creating"), "Progressing"},
		"kafka, with a warning":  {"kafka.strimzi.io/v1beta2 Kafka", "", conditions("Warning=True", "Ready=True"), "Healthy"},
		"postgres, well":         {postgres, "", "spec: {instances: 1}\nstatus: {phase: Cluster in healthy state, readyInstances: 1}", "Healthy"},
		"postgres, scaled":       {postgres, "", "spec: {instances: 3}\nstatus: {phase: Cluster in healthy state, readyInstances: 1}", "Progressing"},
		"postgres, failing":      {postgres, "", "status: {phase: Failing over}", "Degraded"},
		"rollout, at a step":     {"argoproj.io/v1alpha1 Rollout", "", "status: {observedGeneration: '2', phase: Paused}", "Suspended"},
		"workflow, running":      {"argoproj.io/v1alpha1 Workflow", "", "status: {phase: Running}", "Progressing"},
		"flux, stalled":          {release, "", conditions("Ready=False@2", "Stalled=True/RetriesExceeded@2"), "Degraded!"},
		"flux, waiting":          {release, "", conditions("Ready=False/DependencyNotReady@2"), "Progressing"},
		"flux, never yet well":   {release, "", "status: {observedGeneration: -1, " + list("Ready=False/InstallFailed@2") + "}", "Degraded"},
		"flux, an older failure": {release, "", "status: {observedGeneration: -1, " + list("Ready=False/InstallFailed@1") + "}", "Progressing: generation 2"},
		"kafka, a node pool":     {"kafka.strimzi.io/v1beta2 KafkaNodePool", "", counts("replicas: 3", "replicas: 3"), "Healthy"},
		"postgres, backing up":   {"postgresql.cnpg.io/v1 Backup", "", "status: {phase: running}", "Progressing"},
		"postgres, a pooler":     {"postgresql.cnpg.io/v1 Pooler", "", "status: {instances: 2}", "Healthy"},
		"gatekeeper, loaded":     {constraint, "", "status: {totalViolations: 3, byPod: [{observedGeneration: 2}]}", "Healthy"},
		"gatekeeper, loading":    {constraint, "", "status: {byPod: [{observedGeneration: 2}, {observedGeneration: 1, errors: [{message: old}]}]}", "Progressing"},
		"gatekeeper, refused":    {constraint, "", "status: {created: true, byPod: [{observedGeneration: 2, errors: [{message: bad rego}]}]}", "Degraded: bad rego"},
		"cilium, a pool":         {addresses, "", conditions("IPsAvailable=Unknown"), "Healthy"},
		"cilium, a conflict":     {addresses, "", "status: {conditions: [{type: cilium.io/PoolConflict, status: 'True'}]}", "Degraded"},
		"a recommendation":       {"autoscaling.k8s.io/v1 VerticalPodAutoscaler", "", conditions("RecommendationProvided=True"), "Healthy"},
		"flux, an OCI registry":  {"source.toolkit.fluxcd.io/v1 HelmRepository", "", "spec: {type: oci}", "Healthy"},
	})
}
