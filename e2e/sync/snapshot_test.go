package sync_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

func TestPlanOfASnapshotAgreesWithTheLiveOne(t *testing.T) {
	u := privateUnit(t)
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {a: value}"
	untouched := []string{secret, webService("ports: [{port: 80}]"), deployment("same", "", "", "resources: {limits: {cpu: 0.5}},")}
	u.set(append(untouched, namespace("$NS-old"), configMap("keys", "stays: a, goes: b"),
		deployment("web", "minReadySeconds: 5,", "", "env: [{name: A, value: a}, {name: B, value: b}],"))...)
	u.run(0, "sync", "--wait=false")
	snapshot := clitest.Files(t, map[string]string{"cluster.json": clitest.Run(t, u.kubeconfig, "snapshot").Stdout})

	u.set(append(untouched, configMap("keys", "stays: a"), configMap("new", ""), deployment("web", "", "", "env: [{name: B, value: c}],"))...)
	live := u.plan(4)
	u.kubeconfig = ""
	offline := u.plan(4, "--snapshot", filepath.Join(snapshot, "cluster.json"))

	at := slices.IndexFunc(offline.Changes, func(c plan.Change) bool { return c.Object.Kind == "Secret" })
	if at < 0 || !slices.Equal(offline.Changes[at].UnknownPaths, []string{"data.a"}) || len(offline.Changes[at].ChangedPaths) > 0 {
		t.Fatalf("the Secret should be possibly changed: %+v", offline.Changes)
	}
	same := slices.EqualFunc(slices.Delete(offline.Changes, at, at+1), live.Changes, func(a, b plan.Change) bool {
		return a.Object == b.Object && a.Action == b.Action && slices.Equal(a.ChangedPaths, b.ChangedPaths)
	})
	if !same || offline.ID != live.ID {
		t.Errorf("offline: %+v\nlive: %+v", offline, live)
	}
}
