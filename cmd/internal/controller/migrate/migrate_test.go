package migrate

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
)

func TestExamples(t *testing.T) {
	for file, want := range map[string]struct{ specs, notes []string }{
		"flux.yaml": {
			specs: []string{`
source: {url: "ssh://git@git.example.com/platform/fleet.git", ref: main, path: infra, secretRef: {name: fleet-key}}
interval: 2m
serviceAccountName: gitops-admin
prune: true
deletionPolicy: Delete
decryption: {secretRef: {name: sops-age}}
substitution: {variables: {region: north}, from: [{kind: ConfigMap, name: cluster-vars, optional: true}]}`, `
source: {url: "ssh://git@git.example.com/platform/fleet.git", ref: main, path: apps, secretRef: {name: fleet-key}}
interval: 2m
serviceAccountName: gitops-admin
prune: false
approval: Always
dependsOn: [{name: infra}]`},
			notes: []string{
				"flux.yaml:11: Kustomization flux-system/infra: copy Secret flux-system/fleet-key to namespace gitops-system",
				"suspend it", "not carried over: spec.force", "may differ: spec.images",
			},
		},
		"argocd.yaml": {
			specs: []string{`
source: {url: "https://git.example.com/shop/deploy.git", path: chart, secretRef: {name: shop-repositories}}
serviceAccountName: gitops-admin
prune: true
deletionPolicy: Delete
defaultNamespace: shop
ignore: [{group: apps, kind: Deployment, paths: [/spec/replicas]}]
helm: {releaseName: shop, valuesFiles: [prod.yaml], values: {hosts: "a,b", image: {name: web, tag: "12"}}}`, `
source: {url: "oci://registry.example.com/charts/redis", ref: 20.1.3}
serviceAccountName: gitops-admin
prune: false
approval: Always
defaultNamespace: shop
helm: {releaseName: cache}`},
			notes: []string{"remove its finalizer", "not carried over: the sync option Replace=true"},
		},
	} {
		data, err := os.ReadFile("../../../../examples/controller/" + file)
		if err != nil {
			t.Fatal(err)
		}
		result, err := Convert(file, data)
		if err != nil || len(result.GitSyncs) != len(want.specs) {
			t.Fatalf("%s: %+v, %v", file, result, err)
		}
		for i, text := range want.specs {
			var spec api.GitSyncSpec
			if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
				t.Fatal(err)
			}
			if got := result.GitSyncs[i].Spec; !reflect.DeepEqual(got, spec) {
				shown, _ := yaml.Marshal(got)
				t.Errorf("%s gave\n%s\nwant%s", file, shown, text)
			}
		}
		for _, note := range want.notes {
			if notes := strings.Join(result.Notes, "\n"); !strings.Contains(notes, note) {
				t.Errorf("want %q in:\n%s", note, notes)
			}
		}
	}
}

func TestWhatIsAndIsNotCarriedOver(t *testing.T) {
	flux := func(repository, kustomization string) string {
		return `---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: r, namespace: team}, spec: {url: "https://me:hunter2@example.com/r", ` + repository + `}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: k, namespace: team}, spec: {sourceRef: {kind: GitRepository, name: r}, ` + kustomization + `}}
`
	}
	argo := func(spec string) string {
		return "---\n{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a}, spec: {source: {repoURL: 'https://example.com/r'}, " + spec + "}}\n"
	}
	for _, test := range []struct{ input, want string }{
		{flux("", ""), "ref: master"},
		{flux("ref: {branch: main, tag: v1, semver: '1.2'}", ""), "ref: semver:1.2"},
		{flux("ref: {branch: main, commit: abcdef0}", ""), "ref: abcdef0"},
		{flux("proxySecretRef: {name: squid}", ""), "proxySecretRef: name: squid"},
		{flux("suspend: true", ""), "suspend: true"},
		{flux("ignore: '/*'", ""), "approval: Always"},
		{flux("verify: {secretRef: {name: keys}}", ""), "name: keys"},
		{flux("", "serviceAccountName: deployer"), "namespace: team"},
		{flux("", "ignore: [{paths: [/a], target: {labelSelector: a=b}}]"), "may differ: spec.ignore[0]"},
		{flux("", "somethingNew: 1"), "not carried over: spec.somethingNew"},
		{flux("", "kubeConfig: {secretRef: {name: a}}"), "another cluster"},
		{flux("", "prune: maybe"), "spec.prune must be true or false"},
		{flux("interval: soon", ""), "not a duration"},
		{strings.Replace(flux("", ""), "name: r}", "name: lost}", 1), "team/lost is not in the file"},
		{argo("syncPolicy: {automated: {enabled: false}}"), "approval: Always"},
		{argo("syncPolicy: {automated: {}}"), "selfHeal was off"},
		{argo("project: team, syncPolicy: {automated: {}}"), "approval: Always"},
		{argo("destination: {server: 'https://other.example.com'}"), "another cluster"},
		{argo("sources: [{repoURL: a}, {repoURL: b}]"), "several sources"},
		{argo("ignoreDifferences: [{kind: A, jqPathExpressions: [.a]}]"), "spec.ignoreDifferences[0].jqPathExpressions"},
		{argo("") + argo(""), "also becomes GitSync gitops-system/a"},
		{"kind: ConfigMap\n", "holds no Flux Kustomization"},
		{"just text\n", "in.yaml:1: this is not a Kubernetes object"},
	} {
		result, err := Convert("in.yaml", []byte(test.input))
		shown, _ := yaml.Marshal(result)
		got := strings.Join(strings.Fields(fmt.Sprint(err, string(shown))), " ")
		if !strings.Contains(got, test.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\nwant %q, and no password, in: %s", test.input, test.want, got)
		}
	}
}

func TestArgoOptionsThatForbidDeletionAreKept(t *testing.T) {
	for _, value := range []string{"false", "confirm"} {
		result, err := Convert("app.yaml", fmt.Appendf(nil, `
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, finalizers: [resources-finalizer.argocd.argoproj.io]}
spec:
  source: {repoURL: "https://git.example.com/shop.git"}
  syncPolicy: {automated: {prune: true}, syncOptions: [Prune=%s, Delete=%[1]s]}
`, value))
		if err != nil {
			t.Fatal(err)
		}
		if spec := result.GitSyncs[0].Spec; *spec.Prune || spec.DeletionPolicy == api.DeleteObjects {
			t.Errorf("%s: prune is %t, and deletionPolicy %q", value, *spec.Prune, spec.DeletionPolicy)
		}
	}
}
