package health_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/health"
)

const widget = "example.com/v1 Widget"

func TestTheGeneralRule(t *testing.T) {
	const crd = "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}\n" +
		"spec: {group: example.com, names: {kind: Widget}, versions: [{name: v1, subresources: {"
	statusThenSpec := func(clock string) string {
		return strings.TrimSuffix(written(clock), "]") + ", {subresource: status, time: '2026-01-01T11:00:00Z', fieldsV1: {'f:status': {}}}]"
	}
	check(t, map[string]example{
		"no status yet":       {widget, "", crd + "status: {}}}]}", "Progressing: not reported"},
		"no status for long":  {widget, "creationTimestamp: '2026-01-01T11:00:00Z'", crd + "status: {}}}]}", "Progressing: annotate it gitopsctl.io/health: ignore"},
		"no status by design": {widget, "", crd + "}}]}", "Healthy"},
		"no CRD in sight":     {widget, "", "", "Progressing: not checked"},
		"only zeros":          {widget, "", "status: {revision: 0, id: ''}", "Progressing"},
		"never reports":       {"monitoring.coreos.com/v1 ServiceMonitor", "", "", "Healthy"},
		"opted out":           {widget, "annotations: {gitopsctl.io/health: ignore}", conditions("Ready=False"), "Healthy: annotation"},
		"opted out for Argo":  {widget, "annotations: {argocd.argoproj.io/ignore-healthcheck: 'true'}", "", "Healthy"},

		"old status":                   {widget, "", "status: {observedGeneration: 1, " + list("Ready=True") + "}", "Progressing"},
		"old status, as a string":      {widget, "", "status: {observedGeneration: '1', phase: Ready}", "Progressing"},
		"old Ready":                    {widget, "", conditions("Ready=True@1", "Synced=True@2"), "Progressing"},
		"old failure":                  {widget, "", conditions("Stalled=True@1"), "Progressing"},
		"old failure beside new Ready": {widget, "", conditions("FetchFailed=True@1", "Ready=True@2"), "Healthy"},
		"undated, just changed":        {widget, statusThenSpec("11:59:58"), conditions("Ready=True"), "Progressing"},
		"undated, changed long ago":    {widget, statusThenSpec("11:50:00"), conditions("Ready=True"), "Healthy"},

		"ready":                 {widget, "", conditions("Ready=True", "Degraded=False"), "Healthy"},
		"waiting":               {widget, "", conditions("Ready=False/WaitingForDatabase"), "Progressing"},
		"failing":               {widget, "", conditions("Ready=False/DNSLookupFailed"), "Degraded"},
		"stalled":               {widget, "", conditions("Ready=False@2", "Stalled=True@2"), "Degraded!"},
		"stalled, undated":      {widget, "", conditions("Stalled=True"), "Degraded"},
		"ready and reconciling": {widget, "", conditions("Ready=True", "Reconciling=True"), "Progressing"},
		"stalled, reconciling":  {widget, "", conditions("Reconciling=True@2", "Stalled=True@2", "FetchFailed=True@2"), "Degraded!"},
		"failing, reconciling":  {widget, "", conditions("Reconciling=True", "Ready=False/BuildFailed"), "Degraded"},
		"only not stalled":      {widget, "", conditions("Stalled=False", "Reconciling=False"), "Progressing"},
		"like a Deployment":     {widget, "", conditions("Available=True", "Progressing=True/NewReplicaSetAvailable"), "Healthy"},
		"a part is not ready":   {widget, "", conditions("CacheReady=True", "DatabaseReady=False"), "Progressing"},
		"a negated failure":     {widget, "", conditions("Ready=True", "NoErrors=True"), "Healthy"},
		"unheard-of conditions": {widget, "", conditions("Frobnicated=True"), "Progressing: Frobnicated"},
		"only active":           {widget, "", conditions("Active=True"), "Healthy"},
		"only up to date":       {widget, "", conditions("ErrorOccurred=False", "ParametersGenerated=True", "ResourcesUpToDate=True"), "Healthy"},
		"active, and in doubt":  {widget, "", conditions("Active=True", "Frobnicated=False"), "Progressing"},
		"synced, and terminal":  {widget, "", conditions("ACK.ResourceSynced=True", "ACK.Terminal=True"), "Degraded"},
		"progress is over":      {widget, "", conditions("Ready=True", "Progressing=True/Reconciled"), "Healthy"},
		"progress is not over":  {widget, "", conditions("Available=True", "Progressing=True/ReplicasNotAvailable"), "Progressing"},
		"progress is awaited":   {widget, "", conditions("Available=True", "Progressing=True/WaitingForRolloutToComplete"), "Progressing"},
		"suspended":             {widget, "", "spec: {suspend: true}", "Suspended"},

		"a good phase":       {widget, "", "status: {phase: Running}", "Healthy"},
		"a busy phase":       {widget, "", "status: {phase: Rebalancing}", "Progressing"},
		"a negated phase":    {widget, "", "status: {state: NOT_READY}", "Progressing"},
		"a bad phase":        {widget, "", "status: {state: ConfigError, message: no key}", "Degraded: no key"},
		"an unheard-of one":  {widget, "", "status: {phase: Purple}", "Unknown: Purple"},
		"nothing meaningful": {widget, "", "status: {id: abc}", "Unknown"},
		"only observed":      {widget, "", "status: {observedGeneration: 2}", "Healthy"},
		"an error field":     {widget, "", "status: {phase: Ready, error: {message: denied}}", "Degraded: denied"},
		"too few replicas":   {widget, "", "spec: {replicas: 3}\nstatus: {phase: Running, readyReplicas: 2}", "Progressing: 2 of 3"},
		"a part has failed":  {widget, "", "status: {shards: [{state: Failed}], " + list("Ready=True") + "}", "Degraded: shards"},
		"partly ready":       {widget, "", "status: {phase: PartiallyReady}", "Progressing"},
		"no ready count":     {widget, "", counts("replicas: 3", "replicas: 3"), "Progressing: none of its 3 replicas"},
		"no replica wanted":  {widget, "", counts("replicas: 0", "replicas: 0"), "Healthy"},
		"a whole fraction":   {widget, "", "status: {scale: {statusReplicas: 2/2}}", "Healthy"},
		"an empty fraction":  {widget, "", "status: {scale: {statusReplicas: 0/0}}", "Unknown: annotate it gitopsctl.io/health: ignore"},
		"not applied":        {widget, "", counts("", "applied: false, message: no such role"), "Progressing: no such role"},
		"a past run failed":  {widget, "", "status: {history: [{state: Failed}], phase: Ready}", "Healthy"},
	})
}

func TestConfigurationThatReportsNothingIsHealthy(t *testing.T) {
	examples := map[string]example{}
	for _, kind := range []string{
		"admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy",
		"networking.k8s.io/v1 NetworkPolicy", "storage.k8s.io/v1 StorageClass", "v1 ResourceQuota", "v1 LimitRange",
		"policy.networking.k8s.io/v1alpha1 AdminNetworkPolicy", "cilium.io/v2alpha1 CiliumL2AnnouncementPolicy",
		"autoscaling.k8s.io/v1 VerticalPodAutoscaler", "kyverno.io/v2 ClusterCleanupPolicy", "networking.istio.io/v1 VirtualService",
	} {
		examples[kind] = example{kind: kind, want: "Healthy"}
	}
	check(t, examples)
}

// A controller can write anything. No status may crash a rule, and none that describes an older spec may pass.
func TestArbitraryStatuses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	keys := strings.Fields("conditions type status reason phase state parents listeners history ready replicas statuses errors message")
	leaves := []any{nil, true, false, 0, 3, -1, 1.5, "", "True", "False", "Ready", "Failed", "1/2", "é"}
	var value func(depth int) any
	object := func(depth int) map[string]any {
		fields := map[string]any{}
		for range 4 {
			fields[keys[random.IntN(len(keys))]] = value(depth + 1)
		}
		return fields
	}
	value = func(depth int) any {
		switch shape := random.IntN(3); {
		case depth > 3 || shape == 0:
			return leaves[random.IntN(len(leaves))]
		case shape == 1:
			return []any{value(depth + 1), object(depth)}
		}
		return object(depth)
	}
	kinds := []string{
		widget, deployment, statefulSet, "gateway.networking.k8s.io/v1 Gateway", "gateway.networking.k8s.io/v1 HTTPRoute", "gloo.solo.io/v1 Proxy",
		"argoproj.io/v1alpha1 Rollout", "config.openshift.io/v1 ClusterVersion", "machineconfiguration.openshift.io/v1 MachineConfigPool",
	}
	for range 500 {
		status, stale := object(0), random.IntN(2) == 0
		status["observedGeneration"] = 2
		if stale {
			status["observedGeneration"] = 1
		}
		encoded, err := json.Marshal(status)
		if err != nil {
			t.Fatal(err)
		}
		dump := example{kind: kinds[random.IntN(len(kinds))], body: "status: " + string(encoded)}.dump()
		if got := judge(t, dump); got.Status == "" || stale && (got.Status == health.Healthy || got.Final) {
			t.Fatalf("%+v for\n%s", got, dump)
		}
	}
}

func TestAFailureConditionWithNoStatusHolds(t *testing.T) {
	check(t, map[string]example{"an error": {
		"example.com/v1 Widget", "", "status: {health: {status: Healthy}, conditions: [{type: ComparisonError, message: no such path}]}", "Degraded: no such path",
	}})
}
