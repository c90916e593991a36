package review

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func readExample[T any](t *testing.T, name string) T {
	t.Helper()
	var value T
	if err := yaml.Unmarshal([]byte(projectFile(t, "examples/ci/"+name)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// runJob runs a CI job's script as the runners do, with gitopsctl on PATH.
func runJob(t *testing.T, dir, script string, env ...string) clitest.Result {
	t.Helper()
	tools := t.TempDir()
	if err := os.Symlink(clitest.Binary(t), filepath.Join(tools, "gitopsctl")); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, append(env, "HOME="+t.TempDir(), "PATH="+tools+":"+os.Getenv("PATH"))
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return clitest.Result{Code: cmd.ProcessState.ExitCode(), Stdout: string(output)}
}

func expectFile(t *testing.T, path, want string) {
	t.Helper()
	if content, err := os.ReadFile(path); err != nil || !strings.Contains(string(content), want) {
		t.Errorf("%s lacks %q (%v):\n%s", path, want, err, content)
	}
}

func TestGitHubJobInAShallowClone(t *testing.T) {
	var script string
	for _, step := range readExample[struct {
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}](t, "github-actions.yaml").Jobs["plan"].Steps {
		if step.Name == "Plan" {
			script = step.Run
		}
	}
	repo, _ := fleet(t)
	clone, temp := t.TempDir(), t.TempDir()
	if output, err := gittest.Git(clone, "clone", "--depth=2", repo.FileURL(), "."); err != nil {
		t.Fatal(output, err)
	}
	env := []string{"RUNNER_TEMP=" + temp, "GITHUB_STEP_SUMMARY=" + temp + "/summary"}

	clitest.Want(t, runJob(t, clone, script, env...), 4, "::error file=base/pull-secret.yaml")
	expectFile(t, temp+"/summary", "Held: Affects 2 of 3 clusters")
	expectFile(t, temp+"/plan.md", "<!-- gitopsctl plan -->")
	expectFile(t, temp+"/plan.html", "Stuck at worker-2")

	clitest.WriteFiles(t, clone, map[string]string{"clusters/lab/a.yaml": "kind: [unclosed"})
	clitest.Want(t, runJob(t, clone, script, env...), 1)
	expectFile(t, temp+"/plan.md", "lab could not be planned")
}

func TestGitLabJob(t *testing.T) {
	script := readExample[map[string]struct{ Script []string }](t, "gitlab-ci.yaml")["plan"].Script
	repo, base := fleet(t)
	clitest.Want(t, runJob(t, repo.Dir, strings.Join(script, "\n"), "CI_MERGE_REQUEST_DIFF_BASE_SHA="+base), 4, "HELD: ")
	expectFile(t, repo.Dir+"/plan.md", "Held: Affects 2 of 3 clusters")
	expectFile(t, repo.Dir+"/plan.html", "Stuck at worker-2")
}

func TestSnapshotCronJobHasTheRightsThatItsCommandNeeds(t *testing.T) {
	c := sandboxtest.Shared(t)
	c.Apply(t, projectFile(t, "examples/ci/snapshot-cronjob.yaml"), "--warnings-as-errors")
	args := c.Kubectl(t, "-n", "gitops-snapshot", "get", "cronjob", "snapshot", "-o", "jsonpath={.spec.jobTemplate.spec.template.spec.initContainers[0].args[*]}")
	kubeconfig, _ := c.As(t, "gitops-snapshot", "snapshot")
	work := t.TempDir()
	sandboxtest.Eventually(t, "a whole snapshot", func() error {
		if result := clitest.Run(t, kubeconfig, strings.Fields(strings.ReplaceAll(args, "/work", work))...); result.Code != 0 || strings.Contains(result.Stderr, "Warning") {
			return errors.New(result.String())
		}
		return nil
	})
	source := clitest.Files(t, map[string]string{"ns.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: gitops-snapshot, labels: {team: a}}\n"})
	clitest.Want(t, clitest.Run(t, "", "plan", source, "--snapshot", work+"/snapshot.json"), 0, "~ Namespace gitops-snapshot")
}
