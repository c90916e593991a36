package controller_test

import (
	"strings"
	"testing"
)

func TestTheStandbyFinishesWhatAKilledLeaderBegan(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	commit := w.commit(map[string]string{"app.yaml": deployment("web:1") + inWave(configMap("late", "1"))})
	leader := w.startController("--lease-duration", "10s")
	u := w.create("app")
	u.await("Progressing", "waiting for Deployment")
	standby := w.startController("--lease-duration", "10s")
	w.awaitLog(standby, "standing for election")

	leader.Kill()
	w.wantValue("late", absent)
	if strings.Contains(standby.Stderr(), u.name) {
		t.Errorf("the standby worked while the leader lived:\n%s", standby.Stderr())
	}
	w.makeRoom()
	u.awaitSynced(commit)
	w.wantValue("late", "1")
}

func TestTwoShardsDivideTheUnits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	commit := w.commit(map[string]string{"a/map.yaml": configMap("a", "1"), "b/map.yaml": configMap("b", "1")})
	// The second is the default shard, which takes the GitSyncs that have no label.
	first, second := w.startController(), w.startController("--shard=")
	a := w.create("a", "--path", "a")
	b := w.create("b", "--path", "b", "--shard=", "--depends-on", a.name)
	a.awaitSynced(commit)
	b.awaitSynced(commit)
	w.awaitLog(first, `"gitsync":"`+a.String())
	w.awaitLog(second, `"gitsync":"`+b.String())
	if strings.Contains(first.Stderr(), `"gitsync":"`+b.String()) || strings.Contains(second.Stderr(), `"gitsync":"`+a.String()) {
		t.Error("a shard worked on the other's unit")
	}
	w.Kubectl(t, "get", "-n", system, "lease", "gitopsctl-controller", "gitopsctl-controller-"+w.ns)

	second.Kill()
	b.patch(`{"metadata":{"labels":{"gitopsctl.io/shard":"` + w.ns + `"}}}`)
	b.awaitSynced(w.commit(map[string]string{"b/map.yaml": configMap("b", "2")}))
}
