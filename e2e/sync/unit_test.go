// Package sync_test runs plan and sync through the binary, against a real control plane.
//
// The tests run in parallel on one cluster. Each has its own namespace, and puts that namespace's
// name into the names of its CRDs and other cluster-wide objects. A test that cannot be kept apart
// in this way uses privateUnit or serialUnit.
package sync_test

import (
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

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// unit is a source folder, with a name and a namespace of its own.
type unit struct {
	t          *testing.T
	cluster    *sandboxtest.Cluster
	kubeconfig string
	name, ns   string
	dir        string
}

// newUnit is on the shared cluster, and makes the test parallel.
func newUnit(t *testing.T) *unit {
	t.Helper()
	t.Parallel()
	return unitOn(t, sandboxtest.Shared(t))
}

// privateUnit has a cluster to itself, without controllers, for tests that count requests or break an API.
func privateUnit(t *testing.T) *unit {
	t.Helper()
	t.Parallel()
	return unitOn(t, sandboxtest.New(t, sandbox.Options{NoControllers: true}))
}

// serialUnit is on the shared cluster, and its test ends before the parallel tests begin. It is for
// tests that add a mutating webhook, which makes every unit in the cluster repeat its dry runs.
func serialUnit(t *testing.T) *unit {
	t.Helper()
	return unitOn(t, sandboxtest.Shared(t))
}

func unitOn(t *testing.T, cluster *sandboxtest.Cluster) *unit {
	ns := cluster.Namespace(t)
	return &unit{t: t, cluster: cluster, kubeconfig: cluster.Kubeconfig, name: ns, ns: ns, dir: t.TempDir()}
}

// sibling is another unit in the same namespace.
func (u *unit) sibling() *unit {
	other := *u
	other.name, other.dir = u.name+"-b", u.t.TempDir()
	return &other
}

// proxied sends the unit's runs through a proxy.
func (u *unit) proxied() *sandbox.Proxy {
	proxy := u.cluster.Proxy(u.t)
	u.kubeconfig = proxy.Kubeconfig
	return proxy
}

// expand puts the unit's namespace in place of $NS, which also makes cluster-wide names unique.
func (u *unit) expand(text string) string { return strings.ReplaceAll(text, "$NS", u.ns) }

// set replaces the source with these documents.
func (u *unit) set(documents ...string) {
	u.t.Helper()
	if err := os.WriteFile(filepath.Join(u.dir, "app.yaml"), []byte(u.expand(strings.Join(documents, "\n---\n"))), 0o600); err != nil {
		u.t.Fatal(err)
	}
}

func (u *unit) start(command string, args ...string) *clitest.Process {
	return clitest.Start(u.t, u.kubeconfig, append([]string{command, u.dir, "--name", u.name, "-n", u.ns}, args...)...)
}

// run returns all the output of a command that must exit with code.
func (u *unit) run(code int, command string, args ...string) string {
	u.t.Helper()
	return clitest.Want(u.t, u.start(command, args...).Wait(), code).Output()
}

// sync sets the source, which must then sync.
func (u *unit) sync(documents ...string) string {
	u.t.Helper()
	u.set(documents...)
	return u.run(0, "sync", "--timeout=90s")
}

func (u *unit) plan(code int, args ...string) plan.Plan {
	u.t.Helper()
	return clitest.JSON[plan.Plan](u.t, clitest.Want(u.t, u.start("plan", append(args, "-o", "json")...).Wait(), code))
}

// wantChanges checks a plan's changes, each written as "STEP ACTION KIND/NAME".
func (u *unit) wantChanges(p plan.Plan, want ...string) {
	u.t.Helper()
	var got []string
	for _, c := range p.Changes {
		got = append(got, fmt.Sprintf("%d %s %s/%s", c.Step, c.Action, c.Object.Kind, c.Object.Name))
	}
	for i := range want {
		want[i] = u.expand(want[i])
	}
	if !slices.Equal(got, want) {
		u.t.Fatalf("the changes are\n  %q\nand should be\n  %q\n%+v", got, want, p.Changes)
	}
}

func (u *unit) wantSettled() {
	u.t.Helper()
	u.wantChanges(u.plan(0))
}

func (u *unit) kubectl(args ...string) string {
	u.t.Helper()
	for i := range args {
		args[i] = u.expand(args[i])
	}
	return u.cluster.Kubectl(u.t, append([]string{"-n", u.ns}, args...)...)
}

// pipe runs kubectl on a manifest.
func (u *unit) pipe(manifest string, args ...string) {
	u.t.Helper()
	if _, err := u.cluster.TryKubectl(u.t, u.expand(manifest), append(args, "-n", u.ns, "-f", "-")...); err != nil {
		u.t.Fatal(err)
	}
}

func (u *unit) applyAs(manager, manifest string) {
	u.t.Helper()
	u.pipe(manifest, "apply", "--server-side", "--force-conflicts", "--field-manager="+manager)
}

func (u *unit) get(object, path string) string {
	u.t.Helper()
	return u.kubectl("get", object, "--show-managed-fields", "-o", "jsonpath={"+path+"}")
}

func (u *unit) want(object, path, want string) {
	u.t.Helper()
	if got := u.get(object, path); got != u.expand(want) {
		u.t.Fatalf("%s has %s = %q, and should have %q", object, path, got, want)
	}
}

func (u *unit) exists(object string) bool {
	u.t.Helper()
	return u.kubectl("get", object, "--ignore-not-found", "-o", "name") != ""
}

func (u *unit) wantExists(object string, want bool) {
	u.t.Helper()
	if u.exists(object) != want {
		u.t.Fatalf("%s should exist: %v", object, want)
	}
}

func (u *unit) await(what string, condition func() bool) {
	u.t.Helper()
	sandboxtest.Eventually(u.t, what, func() error {
		if !condition() {
			return fmt.Errorf("not yet")
		}
		return nil
	})
}

func (u *unit) wantText(output string, parts ...string) {
	u.t.Helper()
	for _, part := range parts {
		clitest.WantIn(u.t, output, u.expand(part))
	}
}
