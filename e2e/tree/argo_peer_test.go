package tree

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

// argoCD is a cluster that is ready for Argo CD's own programs, and a repository that they can fetch.
type argoCD struct {
	*sandboxtest.Cluster
	repo repository
	// in runs a program against the cluster.
	in clitest.Command
	// redis and repoServer are addresses.
	redis, repoServer string
}

// newArgoCD serves a folder of testdata, in which REPO_URL stands for the repository's URL.
func newArgoCD(t *testing.T, fixture string) argoCD {
	t.Helper()
	path := "PATH=" + filepath.Dir(sandboxtest.Tool(t, "helm")) + ":" + os.Getenv("PATH")
	a := argoCD{Cluster: sandboxtest.New(t, sandbox.Options{NoControllers: true}), repo: repository{gittest.New(t, nil), t}}
	a.in = clitest.Command{Binary: sandboxtest.Tool(t, "argocd"), Dir: a.repo.Dir, Kubeconfig: a.Kubeconfig, Env: []string{path, "ARGOCD_GPG_ENABLED=false"}}
	if err := os.CopyFS(a.repo.Dir, os.DirFS(fixture)); err != nil {
		t.Fatal(err)
	}
	url := a.repo.ServeHTTP(t, gittest.Access{}).URL
	units, err := os.ReadFile(fixture + "/root/units.yaml")
	if err != nil {
		t.Fatal(err)
	}
	a.repo.Commit(t, files{"root/units.yaml": strings.ReplaceAll(string(units), "REPO_URL", url)})
	a.repo.Git(t, "remote", "add", "origin", url)

	installKinds(t, a.Cluster, true, "argoproj.io/v1alpha1/ApplicationSet")
	installKinds(t, a.Cluster, false, "argoproj.io/v1alpha1/Application", "argoproj.io/v1alpha1/AppProject")
	const settings = "namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}, name: "
	a.Apply(t, object("v1", "Namespace", "name: argocd")+object("v1", "ConfigMap", settings+"argocd-cm")+object("v1", "ConfigMap", settings+"argocd-rbac-cm")+
		object("v1", "Secret", settings+"argocd-secret", "stringData: {server.secretkey: test}")+
		object("argoproj.io/v1alpha1", "AppProject", "namespace: argocd, name: default", spec("sourceRepos: ['*']", "destinations: [{server: '*', namespace: '*'}]")))
	a.Kubectl(t, "config", "set-context", "--current", "--namespace", "argocd")
	a.Kubectl(t, "apply", "--server-side", "-f", a.repo.Dir+"/root")

	redis, repoServer := freePort(t), freePort(t)
	a.redis, a.repoServer = "127.0.0.1:"+redis, "127.0.0.1:"+repoServer
	awaitPort(t, redis, clitest.Command{Binary: sandboxtest.Tool(t, "redis-server"), Dir: t.TempDir()}.Start(t, "--bind", "127.0.0.1", "--port", redis))
	awaitPort(t, repoServer, a.start(t, "argocd-repo-server", "--address", "127.0.0.1", "--port", repoServer,
		"--metrics-address", "127.0.0.1", "--metrics-port", freePort(t), "--redis", a.redis, "--disable-tls"))
	return a
}

// start runs one of the programs that the argocd binary holds.
func (a argoCD) start(t *testing.T, program string, args ...string) *clitest.Process {
	t.Helper()
	command := a.in
	command.Env = append(slices.Clone(command.Env), "ARGOCD_BINARY_NAME="+program, "TMPDIR="+t.TempDir(), "ARGOCD_ASK_PASS_SOCK="+a.Dir+"/ask.sock")
	return command.Start(t, args...)
}

func TestApplicationSetsExpandAsArgoCDsControllerDoes(t *testing.T) {
	a := newArgoCD(t, "testdata/applicationsets")
	controller := a.start(t, "argocd-applicationset-controller", "--namespace", "argocd", "--argocd-repo-server", a.repoServer, "--repo-server-plaintext",
		"--metrics-addr", "0", "--probe-addr", "0", "--webhook-addr", "127.0.0.1:"+freePort(t), "--loglevel", "warn")
	sandboxtest.Eventually(t, "the controller to expand every set", func() error {
		states := a.Kubectl(t, "get", "applicationsets", "-o", `jsonpath={range .items[*]}{.metadata.name}={.status.conditions[?(@.type=="ResourcesUpToDate")].status} {end}`)
		if strings.Count(states, "=True") < strings.Count(states, "=") {
			return fmt.Errorf("%s\n%s", states, controller.Output())
		}
		return nil
	})

	want, got := map[string]objects{}, a.repo.render("--offline")
	for _, app := range decodeAll(t, a.Kubectl(t, "get", "applications", "-o", "yaml")) {
		set := "ApplicationSet/argocd/" + app.GetOwnerReferences()[0].Name
		for _, field := range []string{"ownerReferences", "uid", "resourceVersion", "generation", "creationTimestamp"} {
			unstructured.RemoveNestedField(app.Object, "metadata", field)
		}
		if delete(app.Object, "status"); want[set] == nil {
			want[set] = objects{}
		}
		want[set].add(app)
	}
	maps.DeleteFunc(got, func(unit string, _ objects) bool { return !strings.HasPrefix(unit, "ApplicationSet/") })
	expectEqual(t, "Applications", got, want)
	expectEqual(t, "sets that give Applications", len(want), strings.Count(a.Kubectl(t, "get", "applicationsets", "-o", "name"), "\n"))
}

func TestApplicationsRenderAsArgoCDDoes(t *testing.T) {
	a := newArgoCD(t, "testdata/applications")
	// The server asks an Application's destination for its version, so that is the sandbox.
	a.Apply(t, object("v1", "ServiceAccount", "namespace: argocd, name: reader"))
	_, reader := a.As(t, "argocd", "reader")
	a.Apply(t, object("v1", "Secret", "namespace: argocd, name: edge, labels: {argocd.argoproj.io/secret-type: cluster}",
		fmt.Sprintf(`stringData: {name: edge, server: %q, config: '{"bearerToken": %q, "tlsClientConfig": {"insecure": true}}'}`, reader.Host, reader.BearerToken)))
	port := freePort(t)
	server := a.start(t, "argocd-server", "--address", "127.0.0.1", "--port", port, "--metrics-address", "127.0.0.1", "--metrics-port", freePort(t),
		"--insecure", "--disable-auth", "--redis", a.redis, "--repo-server", a.repoServer, "--repo-server-plaintext")
	awaitPort(t, port, server)

	got := a.repo.render("--offline")
	for _, app := range decodeAll(t, a.Kubectl(t, "get", "applications", "-o", "yaml")) {
		want := objects{}
		for _, object := range decodeAll(t, manifestsOf(t, "http://127.0.0.1:"+port+"/api/v1/applications/"+app.GetName()+"/manifests")) {
			if object.GetNamespace() == "" {
				object.SetNamespace("shop")
			}
			want.add(object, "argocd.argoproj.io/tracking-id")
		}
		if expectEqual(t, app.GetName(), got["Application/argocd/"+app.GetName()], want); len(want) == 0 {
			t.Errorf("%s has no objects", app.GetName())
		}
	}
}

// manifestsOf asks Argo CD's server what an Application renders to.
func manifestsOf(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var reply struct {
		Manifests []string
		Message   string
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || reply.Message != "" {
		t.Fatalf("%s: %v %s", url, err, reply.Message)
	}
	return strings.Join(reply.Manifests, "\n---\n")
}
