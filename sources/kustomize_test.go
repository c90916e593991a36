package sources_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/sources"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
      - name: web
        env:
        - {name: URL, value: "db://user:PASSWORD:5432"}
        envFrom:
        - secretRef: {name: db}
`

const containerPath = "spec.template.spec.containers[0]"

func TestOriginsSurviveKustomize(t *testing.T) {
	dir := files{
		"base/kustomization.yaml": "resources: [m.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\nconfigMapGenerator:\n- name: made\n",
		"base/m.yaml":             configMap("a") + "---\n" + configMap("b"),
		"one/kustomization.yaml":  "namePrefix: one-\nresources: [../base]",
		"top/kustomization.yaml": `resources: [../one, ../base]
patches:
- target: {name: b}
  patch: '[{"op": "add", "path": "/metadata/annotations", "value": {"k": "v"}}]'`,
	}.write(t)
	revision := render(t, dir, sources.Options{Path: "top"})
	wantObjects(t, revision, "a base/m.yaml:1", "b base/m.yaml:6", "made base/kustomization.yaml:4",
		"one-a base/m.yaml:1", "one-b base/m.yaml:6", "one-made base/kustomization.yaml:4")
	if all := asJSON(revision.Objects); strings.Contains(all, "internal.") || strings.Contains(all, `"annotations":{}`) {
		t.Errorf("the marks of the build are left in %s", all)
	}
	wantParts(t, asJSON(render(t, filepath.Join(dir, "one"), defaults).Objects), "../base/m.yaml")
}

func TestOldSpellingsWorkWithAWarning(t *testing.T) {
	revision := render(t, files{
		"base/kustomization.yaml": "resources: [m.yaml]", "base/m.yaml": configMap("a"),
		"top/one.yaml": configMap("a") + "data: {one: '1'}", "top/two.yaml": configMap("a") + "data: {two: '2'}",
		"top/kustomization.yaml": "bases: [../base]\npatches: [one.yaml]\npatchesStrategicMerge: [two.yaml]\ncommonLabels: {app: a}",
	}.write(t), sources.Options{Path: "top"})
	wantFields(t, revision.Objects[0], map[string]any{"data.one": "1", "data.two": "2", "metadata.labels.app": "a"})
	wantParts(t, warnings(revision), `top/kustomization.yaml:1: "bases" is deprecated`, `:2: a bare file name`, `:3: "patchesStrategicMerge"`, `:4: "commonLabels"`)
}

func TestKustomizeErrorsNameTheUsersFiles(t *testing.T) {
	for want, kustomization := range map[string]string{
		`base/kustomization.yaml:2: a kustomization has no field "resource"`:   "namePrefix: a\nresource: [m.yaml]",
		"base/kustomization.yaml: no single resource is the ConfigMap a":       "patches: [{path: m.yaml}]",
		"base/kustomization.yaml: must specify a target for JSON patch":        "patches: [{path: op.yaml}]",
		"base/kustomization.yaml:1: ../top: it leads back to top/":             "resources: [../top]",
		"base/kustomization.yaml:1: ..: the directory has no kustomization":    "resources: [..]",
		"base/kustomization.yaml:1: m.yaml: it is a file":                      "components: [m.yaml]",
		"base/kustomization.yaml:1: an entry is empty":                         "resources: ['']",
		"base/kustomization.yaml:1: ../../outside: it leads out of the source": "configMapGenerator: [{name: a, files: [key=../../outside]}]",
		"no resource is the Secret a that a generator merges":                  "secretGenerator: [{name: a, behavior: merge}]",
		"the objects at base/m.yaml:1 and base/other.yaml:1":                   "namespace: c\nresources: [m.yaml, other.yaml]",
		"base/plugin.yaml:1: Exec a: it is a plug-in":                          "generators: [plugin.yaml]",
	} {
		dir := files{
			"outside": "private", "repo/top/kustomization.yaml": "resources: [../base]", "repo/base/kustomization.yaml": kustomization,
			"repo/base/m.yaml": configMap("a"), "repo/base/op.yaml": "- {op: remove, path: /data}",
			"repo/base/other.yaml":  configMap("a") + "  namespace: b",
			"repo/base/plugin.yaml": "apiVersion: example.com/v1\nkind: Exec\nmetadata: {name: a}",
		}.write(t)
		wantError(t, filepath.Join(dir, "repo"), sources.Options{Path: "top"}, want)
	}
}

func TestKustomizationsCannotMultiplyWithoutBound(t *testing.T) {
	f := files{"30/kustomization.yaml": "resources: []"}
	for i := range 30 {
		f[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d, ../%[1]d]", i+1)
	}
	wantError(t, f.write(t), sources.Options{Path: "0"}, "limit of 5000 kustomizations")
}

func TestRemoteBases(t *testing.T) {
	base := gittest.New(t, files{"app/kustomization.yaml": "resources: [a.yaml]", "app/a.yaml": configMap("old")})
	base.Git(t, "tag", "v1")
	base.Commit(t, files{"app/a.yaml": configMap("new")})
	baseURL := base.ServeHTTP(t, gittest.Access{}).URL
	var requests atomic.Int32
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, configMap("file"))
	}))
	defer web.Close()
	repo := gittest.New(t, files{
		"all/kustomization.yaml":    fmt.Sprintf("resources: ['%s//app?ref=v1', '%s/a/b/m.yaml?token=t0ken']", baseURL, web.URL),
		"patch/kustomization.yaml":  fmt.Sprintf("patches: [{path: '%s/m.yaml'}]", web.URL),
		"data/kustomization.yaml":   fmt.Sprintf("configMapGenerator: [{name: a, files: ['%s/m.yaml']}]", web.URL),
		"plugin/kustomization.yaml": "transformers: [t.yaml]",
		"plugin/t.yaml":             fmt.Sprintf("{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, PATH: '%s/m.yaml'}", web.URL),
		"local/kustomization.yaml":  fmt.Sprintf("resources: ['%s//app']", base.FileURL()),
	})
	url := repo.ServeHTTP(t, gittest.Access{}).URL

	for _, path := range []string{"all", "patch", "data", "plugin"} {
		wantError(t, url, sources.Options{Path: path, Restricted: true}, "remote bases are not allowed")
	}
	if requests.Load() > 0 {
		t.Error("a restricted source made a request")
	}
	wantError(t, url, sources.Options{Path: "local", Restricted: true, AllowRemoteBases: true}, "may not name the local repository")
	for location, options := range map[string]sources.Options{url: {Path: "all", Restricted: true, AllowRemoteBases: true}, repo.Dir: {Path: "all"}} {
		wantObjects(t, render(t, location, options), "old "+baseURL+"//app/a.yaml:1", "file "+web.URL+"/a/b/m.yaml:1")
	}
}

func TestTargetNamespaceMovesObjectsAndTheirReferences(t *testing.T) {
	f := files{"m.yaml": `{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: old}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, subjects: [{kind: ServiceAccount, name: a, namespace: old}]}`}
	for range 2 {
		revision := render(t, f.write(t), sources.Options{TargetNamespace: "new"})
		wantObjects(t, revision, "a m.yaml:1", "a m.yaml:3")
		wantFields(t, object(t, revision, "ServiceAccount"), map[string]any{"metadata.namespace": "new"})
		wantFields(t, object(t, revision, "ClusterRoleBinding"), map[string]any{"metadata.namespace": nil, "subjects[0].namespace": "new"})
		f["kustomization.yaml"] = "namespace: other\nresources: [m.yaml]"
	}
}

func TestPlainManifestsMoveAsKustomizeWouldMoveThem(t *testing.T) {
	const subjects = `subjects: [{kind: ServiceAccount, name: a, namespace: old}, {kind: ServiceAccount, name: a, namespace: other},
  {kind: ServiceAccount, name: a}, {kind: ServiceAccount, name: b, namespace: default}, {kind: ServiceAccount, name: b, namespace: old},
  {kind: ServiceAccount, name: default, namespace: other}, {kind: ServiceAccount, name: absent, namespace: old}, {kind: Group, name: g}]`
	const webhooks = `webhooks: [{clientConfig: {service: {name: a, namespace: old}}}, {clientConfig: {service: {name: b, namespace: old}}}, {clientConfig: {url: u}}]`
	var manifests strings.Builder
	for _, object := range [][4]string{
		{"v1", "Namespace", "name: old"},
		{"v1", "ServiceAccount", "name: a, namespace: old"},
		{"v1", "ServiceAccount", "name: b"},
		{"v1", "Service", "name: a, namespace: old"},
		{"example.com/v1", "Widget", "name: a", subjects},
		{"rbac.authorization.k8s.io/v1", "RoleBinding", "name: a, namespace: old", subjects},
		{"rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "name: a", subjects},
		{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "name: a", webhooks},
		{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "name: a", webhooks},
		{"apiregistration.k8s.io/v1", "APIService", "name: a", "spec: {service: {name: z, namespace: other}}"},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: a", "spec: {conversion: {webhook: {clientConfig: {service: {name: z, namespace: other}}}}}"},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: b", "spec: {conversion: {strategy: None}}"},
	} {
		fmt.Fprintf(&manifests, "---\napiVersion: %s\nkind: %s\nmetadata: {%s}\n%s\n", object[0], object[1], object[2], object[3])
	}
	f := files{"m.yaml": manifests.String()}
	moved := render(t, f.write(t), sources.Options{TargetNamespace: "new"}).Objects
	f["kustomization.yaml"] = "namespace: new\nresources: [m.yaml]\nsortOptions: {order: fifo}"
	for i, built := range render(t, f.write(t), defaults).Objects {
		if got, want := asJSON(moved[i]), asJSON(built); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}

	clash := files{"a.yaml": configMap("x") + "  namespace: a", "b.yaml": configMap("x") + "  namespace: b"}
	wantError(t, clash.write(t), sources.Options{TargetNamespace: "new"}, "b.yaml:1: ConfigMap new/x is already defined at a.yaml:1")
}

const copyPassword = `
replacements:
- source: {kind: Secret, name: db, fieldPath: stringData.password}
  targets:
  - select: {kind: Deployment}
    fieldPaths: [spec.template.spec.containers.0.env.0.value]
    options: {delimiter: ":", index: 2}
`

func TestAValueCopiedFromASecretIsSecret(t *testing.T) {
	revision := render(t, files{
		"kustomization.yaml": "resources: [web.yaml, db.yaml]" + copyPassword, "web.yaml": deployment,
		"db.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: web}}",
	}.write(t), defaults)
	web := object(t, revision, "Deployment")
	wantFields(t, web, map[string]any{containerPath + ".env[0].value": "db://user:web:5432"})
	wantList(t, "secret paths", web.SecretPaths, containerPath+".env[0].value")
}

func TestABuildsSchemaIsIndependentOfOtherBuilds(t *testing.T) {
	const kustomization = `resources: [web.yaml, widget.yaml]
patches:
- patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: added}]}}}}'
- patch: '{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, parts: [{name: added}]}'
`
	source := files{
		"web.yaml":    deployment,
		"widget.yaml": "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, parts: [{name: first}]}",
		"schema.json": `{"definitions": {"Widget": {
			"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Widget"}],
			"properties": {"parts": {"type": "array", "items": {"type": "object"},
				"x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}`,
		"kustomization.yaml": kustomization,
	}
	builtIn := source.write(t)
	source["kustomization.yaml"] += "openapi: {path: schema.json}"
	custom := source.write(t)
	// As in kustomize build, a patch is merged into a list only if the build's own schema describes that list.
	for range 2 {
		revision := render(t, builtIn, sources.Options{})
		wantFields(t, object(t, revision, "Deployment"), map[string]any{"spec.template.spec.containers[1].name": "web"})
		wantFields(t, object(t, revision, "Widget"), map[string]any{"parts[1].name": nil})
		revision = render(t, custom, sources.Options{})
		wantFields(t, object(t, revision, "Deployment"), map[string]any{"spec.template.spec.containers[1].name": nil})
		wantFields(t, object(t, revision, "Widget"), map[string]any{"parts[1].name": "first"})
	}
}
