package health_test

import "testing"

func TestCoreKinds(t *testing.T) {
	const (
		claim   = "v1 PersistentVolumeClaim"
		pending = "spec: {storageClassName: disk}\nstatus: {phase: Pending}\n"
		class   = "---\napiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: disk}\nvolumeBindingMode: "
		scaler  = "autoscaling/v2 HorizontalPodAutoscaler"
		budget  = "policy/v1 PodDisruptionBudget"
	)
	check(t, map[string]example{
		"a ConfigMap":            {"v1 ConfigMap", "", "", "Healthy"},
		"a claim, unconsumed":    {claim, "", pending + class + "WaitForFirstConsumer", "Healthy: until a pod uses it"},
		"a claim, consumed":      {claim, "annotations: {volume.kubernetes.io/selected-node: n1}", pending + class + "WaitForFirstConsumer", "Progressing"},
		"a claim, immediate":     {claim, "", pending + class + "Immediate", "Progressing"},
		"a claim, class unseen":  {claim, "", pending, "Progressing: not checked"},
		"a claim, lost":          {claim, "", "status: {phase: Lost}", "Degraded!"},
		"a volume, failed":       {"v1 PersistentVolume", "", "status: {phase: Failed}", "Degraded"},
		"a Service":              {"v1 Service", "", "", "Healthy"},
		"a load balancer":        {"v1 Service", "", "spec: {type: LoadBalancer}", "Progressing"},
		"an Ingress":             {"networking.k8s.io/v1 Ingress", "", "status: {loadBalancer: {ingress: [{ip: 127.0.0.1}]}}", "Healthy"},
		"a scaler, no metrics":   {scaler, "", conditions("AbleToScale=True", "ScalingActive=False/FailedGetResourceMetric"), "Degraded"},
		"a scaler, target at 0":  {scaler, "", conditions("AbleToScale=True", "ScalingActive=False/ScalingDisabled"), "Healthy"},
		"a scaler, new":          {scaler, "", "", "Progressing"},
		"a budget, no pods":      {budget, "", counts("", "desiredHealthy: 1"), "Healthy"},
		"a budget, short":        {budget, "", counts("", "desiredHealthy: 2, currentHealthy: 1, expectedPods: 2"), "Progressing"},
		"a Namespace, stuck":     {"v1 Namespace", "", "status: {phase: Terminating, conditions: [{type: A, status: 'True', message: stale discovery}]}", "Progressing: stale discovery"},
		"a Node, silent":         {"v1 Node", "", conditions("Ready=Unknown"), "Degraded"},
		"a Node, under pressure": {"v1 Node", "", conditions("Ready=True", "DiskPressure=True"), "Degraded"},
		"a Node, cordoned":       {"v1 Node", "", "spec: {unschedulable: true}\n" + conditions("Ready=True"), "Healthy: cordoned"},
	})
}

func TestAnAutoscalerSaysItsTroubleOnce(t *testing.T) {
	warning := "---\n{apiVersion: v1, kind: Event, metadata: {name: e, namespace: ns}, type: Warning, message: no metrics, involvedObject: {uid: x}}"
	got := judge(t, example{kind: "autoscaling/v2 HorizontalPodAutoscaler", body: conditions("ScalingActive=False") + warning}.dump())
	if got.Message != "ScalingActive is False" {
		t.Errorf("got %+v", got)
	}
}

func TestAPIs(t *testing.T) {
	const (
		crd      = "apiextensions.k8s.io/v1 CustomResourceDefinition"
		conflict = `status: {conditions: [{type: NamesAccepted, status: 'False', message: '"wd" is already in use'}]}`
		api      = "apiregistration.k8s.io/v1 APIService"
		backend  = "spec: {group: a.example.com, version: v1, service: {namespace: ns, name: api}}\n"
		service  = "---\n{apiVersion: v1, kind: Service, metadata: {namespace: ns, name: api}, spec: {selector: {app: api}}}\n"
		unready  = "---\n{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {namespace: ns, name: e, labels: {kubernetes.io/service-name: api}}," +
			" endpoints: [{conditions: {ready: true, serving: false}}]}\n"
	)
	check(t, map[string]example{
		"installing":          {crd, "", conditions("NamesAccepted=True", "Established=False/Installing"), "Progressing"},
		"established":         {crd, "", conditions("NamesAccepted=True", "Established=True"), "Healthy"},
		"a name conflict":     {crd, "", "spec: {names: {shortNames: [wd]}}\n" + conflict, "Degraded!: already in use"},
		"a conflict given up": {crd, "", "spec: {names: {shortNames: [wg]}}\n" + conflict, "Progressing"},

		"local":            {api, "", conditions("Available=True/Local"), "Healthy"},
		"alone in a dump":  {api, "", backend + conditions("Available=True"), "Healthy: not checked: whether it answers discovery"},
		"published early":  {api, "", backend + conditions("Available=True") + unready, "Progressing: backend is not ready"},
		"down to its pods": {api, "", backend + conditions("Available=False") + service + waiting("p", "r", "labels: {app: api}", "CrashLoopBackOff"), "Progressing: Service ns/api has no ready pod: pod p keeps crashing"},
	})
}
