//go:build linux

package sources_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/process"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

const (
	smallManifest   = "{apiVersion: v1, kind: ConfigMap, metadata: {name: small}}"
	endlessTemplate = `{{ $n := until 100000 }}{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}`
)

func chartWith(t *testing.T, template string) string {
	return clitest.Files(t, map[string]string{"Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "templates/a.yaml": template})
}

// busyWorker waits until a run's worker has used more CPU time than a start takes, and returns its id.
func busyWorker(t *testing.T, run *clitest.Process) (pid int) {
	t.Helper()
	sandboxtest.Eventually(t, "the worker to be rendering", func() error {
		for _, pid = range process.Children(run.PID()) {
			if stat, err := processStat(pid); err == nil && stat.CPUTime() > 1 {
				return nil
			}
		}
		return errors.New(run.Output())
	})
	return pid
}

func processStat(pid int) (procfs.ProcStat, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return proc.Stat()
}

func TestEveryCommandStopsATemplateThatLoops(t *testing.T) {
	chart, kubeconfig := chartWith(t, endlessTemplate), sandboxtest.Shared(t).Kubeconfig
	for _, command := range [][]string{{"render"}, {"plan"}, {"sync", "--name", "loop"}, {"policy", "input"}} {
		result := clitest.Run(t, kubeconfig, append(command, chart, "--render-cpu-time", "300ms")...)
		clitest.Want(t, result, 1, "limit of 300ms of CPU time", "--render-cpu-time")
	}
}

func TestTheMemoryLimitStopsWhatExpands(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 5; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	// Each file is within the limit on aliases, and the copies that Kustomize makes are not counted there.
	bombs := map[string]string{"kustomization.yaml": "namePrefix: p-\nresources:\n"}
	for i := range 30 {
		bombs[fmt.Sprint(i, ".yaml")] = fmt.Sprintf("apiVersion: v1\nkind: Bomb\nmetadata: {name: b%d}\n%s", i, bomb)
		bombs["kustomization.yaml"] += fmt.Sprintf("- %d.yaml\n", i)
	}
	for name, dir := range map[string]string{
		"text that doubles":   chartWith(t, `{{ $s := "x" }}{{ range until 33 }}{{ $s = print $s $s }}{{ end }}`),
		"many small values":   chartWith(t, `{{ $d := dict }}{{ range $i := until 5000 }}{{ range until 5000 }}{{ $_ := set $d (print $i "-" .) . }}{{ end }}{{ end }}`),
		"one huge allocation": chartWith(t, `{{ repeat 1000000000000 "x" | len }}`),
		"YAML aliases":        clitest.Files(t, bombs),
	} {
		t.Run(name, func(t *testing.T) {
			clitest.Want(t, clitest.Run(t, "", "render", dir, "--render-memory", "64Mi"), 1, "limit of 64Mi of memory", "--render-memory")
		})
	}
}

func TestARaisedMemoryLimitLetsARenderFinish(t *testing.T) {
	chart := chartWith(t, `{{ $s := repeat 100000000 "x" }}{{ range until 200000 }}{{ end }}`+"{apiVersion: v1, kind: ConfigMap, metadata: {name: 'n{{ len $s }}'}}")
	clitest.Want(t, clitest.Run(t, "", "render", chart, "--render-memory", "64Mi"), 1, "--render-memory")
	clitest.Want(t, clitest.Run(t, "", "render", chart, "--render-memory", "512Mi"), 0, "n100000000")
}

func TestASlowServerDoesNotCountAgainstTheTimeLimit(t *testing.T) {
	server := gittest.New(t, map[string]string{"a.yaml": smallManifest}).ServeHTTP(t, gittest.Access{})
	server.SetDelay(time.Second) // for each of two requests
	clitest.Want(t, clitest.Run(t, "", "render", server.URL, "--render-cpu-time", "1s"), 0, "name: small")
}

func TestBadLimitsAreRefused(t *testing.T) {
	for _, flag := range []string{"--render-memory=512", "--render-memory=lots", "--render-cpu-time=0"} {
		name, _, _ := strings.Cut(flag, "=")
		clitest.Want(t, clitest.Run(t, "", "render", example("plain"), flag), 1, name, "such as")
		clitest.Want(t, clitest.Run(t, "", "controller", flag), 1, name, "such as")
	}
}

func TestAWorkerThatDiesFailsTheRenderAndShowsNothingOfIt(t *testing.T) {
	const secret = "hunter2-hunter2"
	for signal, message := range map[syscall.Signal]string{
		syscall.SIGKILL: "the render worker was stopped from outside (signal: killed)",
		// The Go runtime answers this signal with a crash report.
		syscall.SIGABRT: "the render worker crashed (exit status 2)",
	} {
		values := filepath.Join(clitest.Files(t, map[string]string{"values.yaml": "password: " + secret}), "values.yaml")
		run := clitest.Start(t, "", "render", chartWith(t, endlessTemplate), "--values", values)
		worker := busyWorker(t, run)
		if arguments := read(t, fmt.Sprintf("/proc/%d/cmdline", worker)); !strings.HasSuffix(arguments, "\x00render-worker\x00") {
			t.Errorf("the worker's arguments are %q", arguments)
		}
		if err := syscall.Kill(worker, signal); err != nil {
			t.Fatal(err)
		}
		if result := clitest.Want(t, run.Wait(), 1, message); strings.Count(result.Output(), "\n") != 1 || strings.Contains(result.Output(), secret) {
			t.Errorf("want one line and no secret, got %s", result)
		}
	}
}

func TestAWorkerEndsWithItsParent(t *testing.T) {
	for signal, code := range map[os.Signal]int{os.Interrupt: 1, os.Kill: -1} {
		run := clitest.Start(t, "", "render", chartWith(t, endlessTemplate))
		worker := busyWorker(t, run)
		run.Signal(signal)
		clitest.Want(t, run.Wait(), code)
		sandboxtest.Eventually(t, "the worker to end", func() error {
			if stat, err := processStat(worker); err == nil && stat.State != "Z" {
				return errors.New("it is still running")
			}
			return nil
		})
	}
}

func TestAWorkerKilledInAFetchLeavesTheCacheUsable(t *testing.T) {
	server, cache := gittest.New(t, map[string]string{"a.yaml": smallManifest}).ServeHTTP(t, gittest.Access{}), t.TempDir()
	downloading := make(chan struct{}, 1)
	server.OnRequest(func() {
		// Once it has a partial file, the worker holds the cache's lock.
		if partial, _ := filepath.Glob(filepath.Join(cache, "*", "tmp-*")); len(partial) > 0 {
			server.SetDelay(time.Hour)
			downloading <- struct{}{}
		}
	})
	run := clitest.Start(t, "", "render", server.URL, "--cache-dir", cache)
	select {
	case <-downloading:
	case <-run.Done():
		t.Fatalf("the fetch was not caught half-way: %s", run.Wait())
	}
	if err := syscall.Kill(process.Children(run.PID())[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	clitest.Want(t, run.Wait(), 1, "signal: killed")
	server.OnRequest(nil)
	server.SetDelay(0)
	clitest.Want(t, clitest.Run(t, "", "render", server.URL, "--cache-dir", cache), 0, "name: small")
}

func TestATargetOverALimitFailsAlone(t *testing.T) {
	dir := clitest.Files(t, map[string]string{
		"targets.yaml": fmt.Sprintf("[{name: greedy, path: %q}, {name: modest, path: small.yaml}]", chartWith(t, `{{ until 500000000 | len }}`)),
		"small.yaml":   smallManifest,
	})
	result := clitest.Run(t, "", "plan", "--targets", filepath.Join(dir, "targets.yaml"), "--render-memory", "64Mi")
	clitest.Want(t, result, 1, "limit of 64Mi of memory", "ConfigMap", "small")
}

func TestHelmsOwnWarningsAreShownWithoutValues(t *testing.T) {
	chart := chartWith(t, smallManifest)
	clitest.WriteFiles(t, chart, map[string]string{"values.yaml": "db: {password: hunter2}"})
	result := clitest.Want(t, clitest.Run(t, "", "render", chart, "--set", "db.password.length=8"), 0, "destination for c.db.password is a table")
	if strings.Contains(result.Output(), "hunter2") {
		t.Errorf("the value is shown: %s", result)
	}
}

func TestAWorkerReadsTheFilesThatItsParentWasGiven(t *testing.T) {
	for _, keyFile := range []string{"/dev/stdin", "/dev/fd/3"} {
		key, err := os.Open(example("sops/example.agekey"))
		if err != nil {
			t.Fatal(err)
		}
		defer key.Close()
		cmd := exec.CommandContext(t.Context(), clitest.Binary(t), "render", "--decrypt", example("sops/overlays/prod"))
		cmd.Env, cmd.Stdin, cmd.ExtraFiles = []string{"HOME=" + clitest.Home(t), "SOPS_AGE_KEY_FILE=" + keyFile}, key, []*os.File{key}
		if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), pullToken) {
			t.Errorf("with the key at %s: %v\n%s", keyFile, err, output)
		}
	}
}
