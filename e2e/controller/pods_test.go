package controller_test

import (
	"strings"
	"testing"
)

func TestASyncedUnitTurnsUnhealthyWhenAPodFailsAndNotWhenOneStarts(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.makeRoom()
	commit := w.commit(map[string]string{"web.yaml": deployment("web")})
	w.startController("--min-uptime", "3s")
	// With this interval and the default timeout, only a check of the pods can explain the status.
	u := w.create("app", "--interval", "1h")
	u.awaitSynced(commit)
	syncedSince := func() string {
		return w.Kubectl(t, "get", "gitsync", u.name, "-n", system, "-o", `jsonpath={.status.conditions[?(@.type=="Ready")].lastTransitionTime}`)
	}
	before := syncedSince()

	w.Kubectl(t, "delete", "pods", "--all", "-n", w.ns)
	w.cli("health", "deployment/web", "-n", w.ns, "--watch", "--min-uptime", "3s")
	w.Kubectl(t, "scale", "deployment/web", "-n", w.ns, "--replicas=2")
	w.cli("health", "deployment/web", "-n", w.ns, "--watch", "--min-uptime", "3s")
	if after := syncedSince(); after != before {
		t.Errorf("replacing or adding a pod changed the Ready condition, from %s to %s", before, after)
	}

	w.Kubectl(t, "annotate", "pods", "--all", "-n", w.ns, "sandbox.gitopsctl.io/behavior=crash-loop")
	if status := u.await("Unhealthy", "exited with code 1"); !strings.Contains(status.raw, `"failing":true`) {
		t.Errorf("the status is %s", status.raw)
	}
	w.Kubectl(t, "delete", "pods", "--all", "-n", w.ns)
	u.awaitSynced(commit)
}
