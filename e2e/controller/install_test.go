package controller_test

import (
	"debug/elf"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

func TestTheInstallPassesPodSecurityAndOurPolicies(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// The namespace enforces the restricted level, so pods that run have passed it.
	w.Kubectl(t, "wait", "-n", system, "deployment/gitopsctl-controller", "--for=jsonpath={.status.readyReplicas}=2", "--timeout=2m")
	clitest.WantIn(t, w.Kubectl(t, "get", "namespace", system, "--show-labels"), "pod-security.kubernetes.io/enforce=restricted")

	exported := clitest.Run(t, "", "install", "--export")
	if _, err := w.TryKubectl(t, exported.Stdout, "apply", "--server-side", "--dry-run=server", "--warnings-as-errors", "-f", "-"); err != nil {
		t.Errorf("kubectl does not take the export: %v", err)
	}
	var p plan.Plan
	w.check(json.Unmarshal([]byte(w.cli("plan", clitest.Files(t, map[string]string{"install.yaml": exported.Stdout}), "--name", w.ns, "-o", "json")), &p))
	if p.Verdict != plan.Allowed || len(p.Findings) > 0 || len(p.Changes) == 0 {
		t.Errorf("our own policies say %s to %d changes: %+v", p.Verdict, len(p.Changes), p.Findings)
	}
}

// The build shares no cache with any other, and takes minutes, so it is run on request.
func TestTheDockerfilesBuildCommand(t *testing.T) {
	if os.Getenv("GITOPSCTL_TEST_IMAGE") == "" {
		t.Skip("set GITOPSCTL_TEST_IMAGE=1 to run the Dockerfile's build command, which compiles everything afresh")
	}
	dockerfile, err := os.ReadFile("../../Dockerfile")
	if err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(t.TempDir(), "gitopsctl")
	command := regexp.MustCompile(`(?m)^RUN (.*go build .*)$`).FindStringSubmatch(string(dockerfile))[1]
	build := exec.Command("sh", "-c", strings.Replace(command, "/out/gitopsctl", binary, 1))
	build.Dir, build.Env = "../..", append(os.Environ(), "TARGETOS=linux", "TARGETARCH="+runtime.GOARCH)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	file, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if file.Section(".interp") != nil {
		t.Error("the binary is not static")
	}
	t.Setenv("GITOPSCTL_BINARY", binary)
	syncWithNothingButACache(t)
}

func TestTheControllerNeedsNothingButItsCache(t *testing.T) {
	t.Parallel()
	syncWithNothingButACache(t)
}

// syncWithNothingButACache stands in for the image: no home, no program on the PATH, and one folder to write to.
func syncWithNothingButACache(t *testing.T) {
	w := newWorld(t)
	commit := w.commit(map[string]string{"a.yaml": configMap("a", "1"), "kustomization.yaml": "resources: [a.yaml]\n"})
	kubeconfig, _ := w.As(t, system, "gitopsctl-controller")
	tmp := t.TempDir()
	clitest.Command{Kubeconfig: kubeconfig, Dir: "/", Env: []string{"HOME=/nonexistent", "PATH=", "TMPDIR=" + tmp, "XDG_CACHE_HOME=" + tmp + "/cache"}}.
		Start(t, "controller", "--shard="+w.ns, "--lease-duration=1m")
	w.create("app").awaitSynced(commit)
}
