package sources_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestExamplesSyncAndSettle(t *testing.T) {
	cluster := sandboxtest.Shared(t)
	for _, dir := range []string{"plain", "kustomize/overlays/prod", "helm"} {
		name := filepath.Base(dir)
		clitest.Want(t, clitest.Run(t, cluster.Kubeconfig, "sync", example(dir), "--name", name, "--wait=false"), 0)
		clitest.Want(t, clitest.Run(t, cluster.Kubeconfig, "plan", example(dir), "--name", name, "--detailed-exitcode"), 0)
	}
}

func TestAnExportAppliesElsewhere(t *testing.T) {
	cluster := sandboxtest.Shared(t)
	from, to := cluster.Namespace(t), cluster.Namespace(t)
	cluster.Apply(t, strings.ReplaceAll(read(t, example("plain/web.yaml")), "namespace: plain", "namespace: "+from))
	cluster.Kubectl(t, "create", "job", "once", "--image", "registry.example.com/once", "-n", from)
	export := cluster.Kubectl(t, "get", "deployments,services,jobs", "-n", from, "-o", "yaml", "--show-managed-fields")

	// The originals stay, so the Service's address is taken.
	args := []string{clitest.Files(t, map[string]string{"export.yaml": export}), "--name", to, "--target-namespace", to}
	clitest.Want(t, clitest.Run(t, cluster.Kubeconfig, append([]string{"sync", "--wait=false"}, args...)...), 0)
	clitest.Want(t, clitest.Run(t, cluster.Kubeconfig, append([]string{"plan", "--detailed-exitcode"}, args...)...), 0)
	if got := cluster.Kubectl(t, "get", "deployments,services,jobs", "-n", to, "-o", "name"); strings.Count(got, "/") != 3 {
		t.Errorf("the namespace has %q", got)
	}
}

func TestAChartWithARandomPasswordSettles(t *testing.T) {
	cluster := sandboxtest.Shared(t)
	namespace := cluster.Namespace(t)
	chart := clitest.Files(t, map[string]string{
		"Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n",
		"templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n" +
			"  password: {{ randAlphaNum 20 | quote }}\n  user: {{ .Values.user }}\n",
	})
	run := func(command, user string, more ...string) clitest.Result {
		return clitest.Run(t, cluster.Kubeconfig, append([]string{command, chart, "--name", namespace, "-n", namespace, "--set", "user=" + user}, more...)...)
	}
	live := func(key string) string {
		return cluster.Kubectl(t, "get", "secret", "db", "-n", namespace, "-o", "go-template={{.data."+key+" | base64decode}}")
	}
	clitest.Want(t, run("sync", "first"), 0)
	password := live("password")
	clitest.Want(t, run("plan", "first", "--detailed-exitcode"), 0)
	if clitest.Want(t, run("sync", "second"), 0); live("password") != password || live("user") != "second" {
		t.Errorf("the Secret has %s and %s, want second and %s", live("user"), live("password"), password)
	}
}

func TestDecryptedValuesReachTheClusterAndNoOutput(t *testing.T) {
	const password = "correct-horse"
	cluster := sandboxtest.Shared(t)
	namespace := cluster.Namespace(t)
	fixtures := filepath.Join("..", "..", "sources", "testdata", "sops")
	key := "--decryption-key=" + filepath.Join(fixtures, "test.agekey")
	dir := clitest.Files(t, map[string]string{"settings.yaml": read(t, filepath.Join(fixtures, "merge.yaml"))})
	run := func(code int, args ...string) string {
		t.Helper()
		output := clitest.Want(t, clitest.Run(t, cluster.Kubeconfig, append(args, dir, "--name", namespace, "-n", namespace)...), code).Output()
		if strings.Contains(output, password) {
			t.Errorf("%v shows the value:\n%s", args, output)
		}
		return output
	}
	live := func() string {
		return cluster.Kubectl(t, "get", "configmap", "settings", "-n", namespace, "--ignore-not-found", "-o", "jsonpath={.data.token}")
	}

	if output := run(1, "sync"); !strings.Contains(output, "settings.yaml") || live() != "" {
		t.Fatalf("with no key, the ConfigMap has %q after:\n%s", live(), output)
	}
	run(0, "plan", key, "-o", "json")
	if run(0, "sync", key); live() != password {
		t.Fatalf("the ConfigMap has %q", live())
	}
	run(0, "plan", key, "--detailed-exitcode")
	run(2, "plan", "--detailed-exitcode", "-o", "json")

	// An object whose name cannot be read may be the one that seems to have gone.
	clitest.WriteFiles(t, dir, map[string]string{"settings.yaml": read(t, filepath.Join(fixtures, "everything.yaml"))})
	if output := run(0, "plan", "-o", "json"); strings.Contains(output, `"delete"`) {
		t.Errorf("the plan deletes:\n%s", output)
	}
	if run(1, "sync"); live() != password {
		t.Errorf("the ConfigMap has %q", live())
	}
}
