package controller_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestTheInstallPassesPodSecurityAndOurPolicies(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// The namespace enforces the restricted level, so pods that run have passed it.
	w.Kubectl(t, "wait", "-n", system, "deployment/gitopsctl-controller", "--for=jsonpath={.status.readyReplicas}=2", "--timeout=2m")
	clitest.WantIn(t, w.Kubectl(t, "get", "namespace", system, "--show-labels"), "pod-security.kubernetes.io/enforce=restricted")

	exported := clitest.Run(t, "", "install", "--export", "--image", installedImage)
	if _, err := w.TryKubectl(t, exported.Stdout, "apply", "--server-side", "--dry-run=server", "--warnings-as-errors", "-f", "-"); err != nil {
		t.Errorf("kubectl does not take the export: %v", err)
	}
	var p plan.Plan
	w.check(json.Unmarshal([]byte(w.cli("plan", clitest.Files(t, map[string]string{"install.yaml": exported.Stdout}), "--name", w.ns, "-o", "json")), &p))
	if p.Verdict != plan.Allowed || len(p.Findings) > 0 || len(p.Changes) == 0 {
		t.Errorf("our own policies say %s to %d changes: %+v", p.Verdict, len(p.Changes), p.Findings)
	}
}

func TestTheErrorThatEndsTheControllerIsJSON(t *testing.T) {
	t.Parallel()
	for _, mistake := range []string{"--concurrency=0", "--no-such-flag", "surplus", "--kubeconfig=/nonexistent"} {
		if result := clitest.Want(t, clitest.Run(t, "", "controller", mistake), 1); !json.Valid([]byte(result.Stderr)) {
			t.Errorf("%s: %s", mistake, result)
		}
	}
}

// newPrivateWorld has a cluster of its own, with nothing installed.
func newPrivateWorld(t *testing.T) *world {
	t.Helper()
	w := &world{Cluster: sandboxtest.New(t, sandbox.Options{Nodes: 1}), t: t, repo: gittest.New(t, map[string]string{"README.md": ""})}
	w.ns, w.git = w.Namespace(t), w.repo.ServeHTTP(t, gittest.Access{})
	return w
}

func TestInstallSaysWhetherTheControllerRuns(t *testing.T) {
	t.Parallel()
	w := newPrivateWorld(t)
	install := func(code int, text string, args ...string) {
		t.Helper()
		result := clitest.Want(t, clitest.Run(t, w.Kubeconfig, append([]string{"install"}, args...)...), code, text)
		if strings.Contains(result.Stdout, "Installed") != (text == "Installed") {
			t.Error(result)
		}
	}
	install(5, "keeps crashing", "--image", "crash-loop", "--timeout", "5s")
	install(0, "Applied the manifests", "--image", "never-ready", "--wait=false")
	install(0, "Installed", "--image", "registry.invalid/mine")
	// With no image, the one that works is not replaced by one that does not exist.
	install(0, "registry.invalid/mine is not known to be this build")
}

func TestDeletingTheCRDOrTheNamespaceDeletesNoWorkload(t *testing.T) {
	t.Parallel()
	for _, doomed := range []string{"crd/gitsyncs.gitopsctl.io", "namespace/team"} {
		t.Run(doomed, func(t *testing.T) {
			t.Parallel()
			w := newPrivateWorld(t)
			w.cli("install", "--wait=false")
			w.Kubectl(t, "create", "namespace", "team")
			w.Kubectl(t, "create", "clusterrolebinding", "team", "--clusterrole=cluster-admin", "--serviceaccount=team:default")
			commit := w.commit(map[string]string{"a.yaml": configMap("a", "1")})
			w.startController()
			w.cli("create", "team/app", "--url", w.git.URL, "--shard", w.ns, "--deletion-policy", "Delete")
			unit{w, "team", "app"}.awaitSynced(commit)
			w.Kubectl(t, "delete", doomed, "--timeout=2m")
			w.wantValue("a", "1")
		})
	}
}

func TestUninstallCanKeepTheGitSyncs(t *testing.T) {
	t.Parallel()
	w := newPrivateWorld(t)
	w.cli("install", "--wait=false")
	w.cli("install", "--wait=false", "--shard", "east")
	w.cli("create", "infra", "--url", w.git.URL)
	clitest.WantIn(t, w.cli("uninstall", "--keep-crds"), "Deleted Deployment gitops-system/gitopsctl-controller-east", "Deleted ClusterRoleBinding gitopsctl-admin")
	clitest.WantIn(t, w.cli("status"), "infra")
}

// e2e/pods bootstraps a real controller from Gitea.
func TestBootstrapRefusesBeforeItChangesAnything(t *testing.T) {
	t.Parallel()
	w := newPrivateWorld(t)
	url := w.repo.ServeGit(t).URL
	w.commit(map[string]string{"copied/gitopsctl.yaml": w.cli("bootstrap", "--export", "--url", url, "--path", "prod", "--image", installedImage)})
	w.commit(map[string]string{"listed/kustomization.yaml": "resources: [] # gitopsctl.yaml", "chart/Chart.yaml": "", "foreign/gitopsctl.yaml": configMap("a", "1"), "broken/gitopsctl.yaml": "a: ["})
	for want, args := range map[string][]string{
		"does not list gitopsctl.yaml": {"--path", "listed"},
		"is a chart":                   {"--path", "chart"},
		"does not hold the controller": {"--path", "foreign"},
		"broken/gitopsctl.yaml:":       {"--path", "broken"},
		"no image is published":        {"--path", "new"},
		"git clone":                    {"--path", "new", "--branch", "absent"},
		"must stay inside":             {"--path", "../a"},
		"its GitSync applies prod":     {"--path", "copied"},
		"must hold no credentials":     {"--path", "new", "--url", "https://me:token@git.invalid/a.git"},
		"holds no git credentials":     {"--path", "new", "--git-credentials", clitest.Files(t, map[string]string{"token": "x"})},
	} {
		command := clitest.Command{Kubeconfig: w.Kubeconfig, Env: []string{"PATH=" + os.Getenv("PATH")}}
		clitest.Want(t, command.Run(t, append([]string{"bootstrap", "--url", url}, args...)...), 1, want)
	}
	if found := w.Kubectl(t, "get", "namespace", system, "--ignore-not-found"); found != "" {
		t.Errorf("something was installed: %s", found)
	}
}

func TestBootstrapAgainChangesNothingAndApprovesNothing(t *testing.T) {
	t.Parallel()
	w := newPrivateWorld(t)
	url := w.repo.ServeGit(t).URL
	flags := func(path string) []string {
		return []string{"bootstrap", "--url", url, "--path", path, "--image", installedImage, "--interval", "1s"}
	}
	command := clitest.Command{Kubeconfig: w.Kubeconfig, Env: []string{"PATH=" + os.Getenv("PATH")}}
	manifests := w.cli(append(flags("prod"), "--export")...)
	w.commit(map[string]string{"prod/gitopsctl.yaml": manifests, "prod/a.yaml": configMap("a", "1")})
	// The pods of the sandbox run nothing, so the controller runs beside it.
	w.cli("install", "--image", installedImage)
	w.startController("--shard", "")
	clitest.Want(t, command.Run(t, flags("prod")...), 0, "Bootstrapped")

	version := func() string {
		return w.Kubectl(t, "get", "service", "gitopsctl-webhook", "-n", system, "-o", "jsonpath={.metadata.resourceVersion}")
	}
	before := version()
	clitest.Want(t, command.Run(t, flags("prod")...), 0, "Bootstrapped")
	clitest.Want(t, command.Run(t, flags("staging")...), 1, "already follows prod")
	if version() != before {
		t.Error("the controller's objects were written again")
	}

	w.commit(map[string]string{"prod/gitopsctl.yaml": strings.ReplaceAll(manifests, installedImage, "registry.invalid/unreviewed")})
	unit{w, system, "gitopsctl"}.await("Held")
	clitest.Want(t, command.Run(t, flags("prod")...), 4, "Held")
	w.wantValue("a", "1")
}
