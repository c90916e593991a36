// Package upgrade_test checks that this gitopsctl carries on with a unit that an earlier release synced.
package upgrade_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

var saveAs = flag.String("save", "", "save what GITOPSCTL_OLD_BINARY stored as the sample of this release")

const (
	releasesDir = "testdata/releases"
	// unitName also names the unit's namespace.
	unitName = "shop"
	exitHeld = 4
)

// Each revision is a list of files in testdata/source. The samples were made from those files, so they must not change.
var (
	syncedRevision  = []string{"kept.yaml", "pruned.yaml", "guarded-before.yaml"}
	pendingRevision = []string{"kept.yaml", "pruned.yaml", "guarded-after.yaml"}
	prunedRevision  = []string{"kept.yaml", "guarded-after.yaml"}
)

func TestUpgradeFromSamples(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(releasesDir, "*.json"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no samples in %s: %v", releasesDir, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			cluster, saved := startCluster(t), readSample(t, path)
			saved.restore(t, cluster)
			checkUpgrade(t, cluster, saved)
		})
	}
}

func TestUpgradeFromOldBinary(t *testing.T) {
	binary := os.Getenv("GITOPSCTL_OLD_BINARY")
	if binary == "" {
		t.Skip("GITOPSCTL_OLD_BINARY does not name the binary of an earlier release")
	}
	cluster := startCluster(t)
	old := cli{t, clitest.Command{Binary: binary, Kubeconfig: cluster.Kubeconfig}}
	// The first sync spends an approval, which changes every later approval id.
	old.run(0, "sync", syncedRevision, "--approve", old.plan(exitHeld, syncedRevision).ID)
	sandboxtest.Eventually(t, "the finished Job to expire", func() error {
		if exists(t, cluster, "job/expired") {
			return errors.New("it still exists")
		}
		return nil
	})
	// The second sync records a seal for each object as it has settled.
	old.run(0, "sync", syncedRevision)

	stored := takeSample(t, cluster, old.plan(exitHeld, pendingRevision).ID)
	if *saveAs != "" {
		stored.write(t, filepath.Join(releasesDir, *saveAs+".json"))
	}
	checkUpgrade(t, cluster, stored)
}

// checkUpgrade runs the binary under test on a cluster in which an earlier release has synced syncedRevision.
func checkUpgrade(t *testing.T, cluster *sandboxtest.Cluster, old sample) {
	proxy := cluster.Proxy(t)
	current := cli{t, clitest.Command{Kubeconfig: proxy.Kubeconfig}}

	// Nothing has changed, so there is nothing to plan and no Job runs again.
	if p := current.plan(0, syncedRevision); len(p.Changes)+len(p.Findings) > 0 || p.Unchanged == 0 {
		t.Fatalf("the plan should have no changes or findings: %+v", p)
	}
	current.run(0, "sync", syncedRevision)
	// A new version of Kubernetes breaks the seals on purpose.
	if old.KubernetesVersion == kubernetesVersion(t, cluster) {
		if requests := proxy.Requests(); len(proxy.Writes()) > 0 || slices.ContainsFunc(requests, func(r sandbox.Request) bool { return r.DryRun }) {
			t.Errorf("the stored seals should make every dry run and write needless: %v", requests)
		}
	}

	// The approval id that the old release printed still releases the held changes.
	pending := current.plan(exitHeld, pendingRevision)
	wantChanges(t, pending, "delete ConfigMap/guarded-deleted", "replace Job/hook", "update ConfigMap/guarded", "update Secret/guarded")
	if pending.ID != old.PendingApprovalID {
		t.Fatalf("the approval id is %s, and the old release printed %s", pending.ID, old.PendingApprovalID)
	}
	current.run(0, "sync", pendingRevision, "--approve", old.PendingApprovalID)
	if data := cluster.Kubectl(t, "get", "-n", unitName, "cm/guarded", "-o", "jsonpath={.data}"); data != `{"version":"after"}` {
		t.Errorf("the approved ConfigMap has the data %s", data)
	}

	// Objects that only the old release ever wrote are pruned.
	wantChanges(t, current.plan(0, prunedRevision), "delete Secret/pruned", "delete Widget/pruned", "replace Job/hook")
	current.run(0, "sync", prunedRevision)
	for object, want := range map[string]bool{
		"secret/pruned": false, "widget/pruned": false, "cm/guarded-deleted": false, "job/expired": false, "secret/login": true, "widget/kept": true,
	} {
		if got := exists(t, cluster, object); got != want {
			t.Errorf("%s exists: %t, want %t", object, got, want)
		}
	}
	if slices.ContainsFunc(proxy.Writes(), func(r sandbox.Request) bool { return r.Name == "expired" }) {
		t.Error("the Job that finished under the old release ran again")
	}
}

func startCluster(t *testing.T) *sandboxtest.Cluster {
	// The API server stores JSON in place of protobuf, so that a sample can be read.
	return sandboxtest.New(t, sandbox.Options{Nodes: 1, APIServerArgs: []string{"--storage-media-type=application/json"}})
}

// cli runs one binary on the unit.
type cli struct {
	t       *testing.T
	command clitest.Command
}

func (c cli) run(wantCode int, command string, revision []string, args ...string) clitest.Result {
	c.t.Helper()
	files := map[string]string{}
	for _, name := range revision {
		content, err := os.ReadFile(filepath.Join("testdata/source", name))
		must(c.t, err)
		files[name] = string(content)
	}
	args = append([]string{command, clitest.Files(c.t, files), "--name", unitName, "-n", unitName, "--policy", "testdata/policy"}, args...)
	return clitest.Want(c.t, c.command.Run(c.t, args...), wantCode)
}

func (c cli) plan(wantCode int, revision []string) plan.Plan {
	c.t.Helper()
	return clitest.JSON[plan.Plan](c.t, c.run(wantCode, "plan", revision, "-o", "json"))
}

// wantChanges takes the changes in sorted order, each as "ACTION KIND/NAME".
func wantChanges(t *testing.T, p plan.Plan, want ...string) {
	t.Helper()
	var got []string
	for _, change := range p.Changes {
		got = append(got, fmt.Sprintf("%s %s/%s", change.Action, change.Object.Kind, change.Object.Name))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("the changes are %q, want %q", got, want)
	}
}

func exists(t *testing.T, cluster *sandboxtest.Cluster, object string) bool {
	t.Helper()
	return strings.TrimSpace(cluster.Kubectl(t, "get", "-n", unitName, object, "--ignore-not-found", "-o", "name")) != ""
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
