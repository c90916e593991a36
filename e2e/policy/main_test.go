// Package policy_test runs policies through the binary, against a real control plane.
package policy_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

type files = map[string]string

// unit is a folder with manifests/ and policy/ in it, synced into a namespace of its own.
type unit struct {
	t              *testing.T
	cluster        *sandboxtest.Cluster
	dir, namespace string
}

func newUnit(t *testing.T, contents files) *unit {
	t.Helper()
	return newUnitIn(t, sandboxtest.Shared(t), contents)
}

func newUnitIn(t *testing.T, cluster *sandboxtest.Cluster, contents files) *unit {
	t.Helper()
	return &unit{t: t, cluster: cluster, dir: clitest.Files(t, contents), namespace: cluster.Namespace(t)}
}

func (u *unit) write(contents files) { clitest.WriteFiles(u.t, u.dir, contents) }

// start runs a command such as "sync" or "policy input" on the unit's manifests.
func (u *unit) start(command string, args ...string) *clitest.Process {
	u.t.Helper()
	return clitest.Command{Kubeconfig: u.cluster.Kubeconfig, Dir: u.dir}.Start(u.t,
		slices.Concat(strings.Fields(command), []string{"manifests", "--name", u.namespace + "/unit", "-n", u.namespace}, args)...)
}

func (u *unit) run(code int, command string, args ...string) clitest.Result {
	u.t.Helper()
	return clitest.Want(u.t, u.start(command, args...).Wait(), code)
}

func (u *unit) plan(code int, args ...string) plan.Plan {
	u.t.Helper()
	return clitest.JSON[plan.Plan](u.t, u.run(code, "plan", append(args, "-o", "json")...))
}

func (u *unit) kubectl(args ...string) string {
	u.t.Helper()
	return u.cluster.Kubectl(u.t, append([]string{"-n", u.namespace}, args...)...)
}

// wantLive compares the names of the unit's objects of one kind.
func (u *unit) wantLive(kind string, want ...string) {
	u.t.Helper()
	got := strings.Fields(u.kubectl("get", kind, "-l", "gitopsctl.io/name=unit", "-o", "jsonpath={.items[*].metadata.name}"))
	if !slices.Equal(got, want) {
		u.t.Fatalf("the live %s are %q, want %q", kind, got, want)
	}
}

func awaitText(t *testing.T, p *clitest.Process, text string) {
	t.Helper()
	sandboxtest.Eventually(t, "the output "+text, func() error {
		if output := p.Output(); !strings.Contains(output, text) {
			return fmt.Errorf("so far it is:\n%s", output)
		}
		return nil
	})
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func configMaps(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {key: value}}\n", name)
	}
	return text.String()
}

func gate(rules string) string { return "package gitopsctl.gates.g\n\n" + rules + "\n" }
