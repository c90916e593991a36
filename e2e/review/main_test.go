// Package review tests plan as a pull request's check: --base, --targets and the report formats.
package review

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
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.MainWith(m, sandbox.Options{NoControllers: true}) }

const projectRoot = "../.."

var formats = []string{"text", "json", "markdown", "html", "sarif", "github"}

func projectFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(projectRoot, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// planIn runs plan in a repository with no kubeconfig, as CI does.
func planIn(t *testing.T, repo *gittest.Repo, args ...string) clitest.Result {
	t.Helper()
	return clitest.Command{Dir: repo.Dir}.Run(t, append([]string{"plan"}, args...)...)
}

func parse[T any](t *testing.T, result clitest.Result, code int) T {
	t.Helper()
	return clitest.JSON[T](t, clitest.Want(t, result, code))
}

// expectChanges takes each change as "ACTION NAME PATHS".
func expectChanges(t *testing.T, p plan.Plan, want ...string) {
	t.Helper()
	var got []string
	for _, change := range p.Changes {
		words := []string{string(change.Action), change.Object.Name}
		if change.Action == plan.Update {
			words = append(words, change.ChangedPaths...)
		}
		got = append(got, strings.Join(words, " "))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("changes:\n got %q\nwant %q", got, want)
	}
}

func configMap(namespace, name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %s}\ndata: {key: %q}\n", name, namespace, value)
}

// The first plan's example is an OpenShift 4.6 cluster on which a new pull secret gets stuck.
func oldOpenShift(t *testing.T) string { return projectFile(t, "examples/first-plan/cluster.yaml") }

func pullSecret(t *testing.T, password string) string {
	return strings.ReplaceAll(projectFile(t, "examples/first-plan/repo/pull-secret.yaml"), "new-example-token", password)
}

const denyForbidden = `package gitopsctl.gates.names

deny contains {"msg": sprintf("has the value %v", [change.after.data.key]), "object": change.object} if {
	some change in input.changes
	change.object.name == "forbidden"
}
`
