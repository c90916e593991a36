package health_test

import "testing"

// It cordons the shared nodes, and so does not run in parallel.
func TestIncident4HealthFromManifests(t *testing.T) {
	const example = "../../examples/incidents/4-health-from-manifests/"
	plain, guarded := newUnit(t), newUnit(t)
	format := func(u unit) string { return u.kubectl("get", "configmap/settings", "-o", "jsonpath={.data.format}") }
	nodes := func(verb string) { plain.kubectl(verb, "node-1", "node-2", "node-3") }
	available := func() {
		plain.kubectl("wait", "deployment", "--all", "--for", "condition=Available", "--timeout", "2m")
	}

	plain.kubectl("apply", "-f", example+"before")
	available()
	wantExit(t, guarded.start(example+"before").Wait(), 0)
	nodes("cordon")
	t.Cleanup(func() { nodes("uncordon") })

	plain.kubectl("apply", "-f", example+"after")
	available()
	running := plain.kubectl("get", "pods", "-l", "app=etcd-operator", "--field-selector", "status.phase=Running", "-o", "jsonpath={..spec.containers[*].image}")
	if running != "registry.example.com/etcd-operator:v1" || format(plain) != "v2" {
		t.Errorf("kubectl should leave the old operator with the new settings; got %s with %s", running, format(plain))
	}

	const cause = "is unschedulable: 3 nodes are cordoned"
	run := guarded.start(example + "after")
	awaitOutput(t, run, cause)
	awaitOutput(t, run, "pod etcd-operator-")
	awaitOutput(t, run, "pod dns-operator-")
	if format(guarded) != "v1" {
		t.Error("the settings went ahead of their operators")
	}
	guarded.wantHealth("deployment/etcd-operator", "Progressing", cause)

	nodes("uncordon")
	wantExit(t, run.Wait(), 0)
	if format(guarded) != "v2" {
		t.Error("the settings did not follow")
	}
}
