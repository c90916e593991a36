package policy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestInitWritesAGateThatWorksAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	here := clitest.Command{Dir: t.TempDir()}
	clitest.Want(t, here.Run(t, "policy", "init", "--name", "no_zero"), 0)
	clitest.Want(t, here.Run(t, "policy", "test"), 0, "3 passed", "coverage 100.0%")
	clitest.Want(t, here.Run(t, "policy", "list", "-p", "policy"), 0, "gates.no_zero", "builtin.prune_safety")

	clitest.WriteFiles(t, here.Dir, files{"policy/mine_test.rego": "my work"})
	clitest.Want(t, here.Run(t, "policy", "init", "--name", "mine"), 1, "already exists")
	if text, _ := os.ReadFile(filepath.Join(here.Dir, "policy/mine_test.rego")); string(text) != "my work" {
		t.Errorf("the file now holds %q", text)
	}
	for _, name := range []string{"../up", "my-gate", "if", "x_test"} {
		clitest.Want(t, here.Run(t, "policy", "init", "--name", name), 1, "cannot name a gate")
	}
	clitest.Want(t, here.Run(t, "policy", "tset"), 1)
}

func TestPolicyTestSaysWhatFailed(t *testing.T) {
	t.Parallel()
	here := clitest.Command{Dir: clitest.Files(t, files{
		"g.rego": gate("deny contains \"late\" if {\n\tinput.step > 5\n\tinput.revision != \"\"\n}"),
		"g_test.rego": `package gitopsctl.gates.g_test
import data.gitopsctl.gates.g
test_good if g.deny == set() with input.step as 1
test_bad if {
	print("checking")
	count(g.deny) == 1 with input.step as 1
}
test_error if not to_number("many")
test_cases[name] if { some name, n in {"one": 1, "two": 2}; n == 1 }
todo_test_later if false
`})}
	clitest.Want(t, here.Run(t, "policy", "test"), 1,
		"g_test.rego:6: not true: count(g.deny) == 1", "checking", "to_number", "failed cases: two", "1 passed, 3 failed, 1 skipped")
	clitest.Want(t, here.Run(t, "policy", "test", "--run", "good", "--coverage", "--threshold", "90"), 1,
		"g.rego, lines not run: 3 4 5", "below the threshold")
	clitest.Want(t, here.Run(t, "policy", "test", "--run", "nothing"), 1, "no test ran")
}

func TestInputIsWhatAGateSees(t *testing.T) {
	t.Parallel()
	u := newUnit(t, files{
		"manifests/all.yaml": configMaps("a"),
		// The time moves, and other tests label the nodes.
		"policy/g.rego": gate(`warn contains json.marshal(json.remove(input, ["now", "cluster/nodes"]))`),
	})
	printed := clitest.JSON[map[string]any](t, u.run(0, "policy input"))
	if nodes := clitest.JSON[plan.Input](t, u.run(0, "policy input")).Cluster.Nodes; len(nodes) != 3 {
		t.Errorf("the nodes are %+v", nodes)
	}
	delete(printed, "now")
	delete(printed["cluster"].(map[string]any), "nodes")
	if seen := decoded[map[string]any](t, u.plan(0, "-p", "policy").Findings[0].Message); !reflect.DeepEqual(seen, printed) {
		t.Errorf("the gate saw\n%v\nbut policy input printed\n%v", seen, printed)
	}
}

func TestStockOPA(t *testing.T) {
	t.Parallel()
	opa := func(args ...string) {
		t.Helper()
		if output, err := exec.CommandContext(t.Context(), sandboxtest.Tool(t, "opa"), args...).CombinedOutput(); err != nil {
			t.Errorf("opa %v: %v\n%s", args, err, output)
		}
	}
	const builtins = "../../policies/builtin"
	dir := clitest.Files(t, files{"schema.json": clitest.Want(t, clitest.Run(t, "", "policy", "input", "--schema"), 0).Stdout})
	opa("check", "--strict", builtins)
	opa("check", "--strict", "--schema", dir+"/schema.json", "--ignore", "*_test.rego", builtins)
	opa("test", builtins)
	opa("fmt", "--fail", "--list", builtins, examples)

	opa("build", "--bundle", examples+"/maintenance-window/policy", "-o", dir+"/bundle.tar.gz")
	clitest.Want(t, clitest.Run(t, "", "policy", "list", "-p", dir+"/bundle.tar.gz"), 0, "gates.freeze", "No changes during a freeze")

	opa("build", examples+"/migrations-first/policy", builtins+"/lib/lib.rego", "-o", dir+"/helped.tar.gz")
	clitest.Want(t, clitest.Run(t, "", "policy", "list", "-p", dir+"/helped.tar.gz"), 0, "gates.migrations_first")
}
