package sources_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gitopsctl/gitopsctl/sources"
)

var defaults sources.Options

// eachRenderer puts one manifest through a directory, a kustomization and a chart.
func eachRenderer(t *testing.T, manifest string, test func(t *testing.T, dir string)) {
	for name, f := range map[string]files{
		"plain":     {"m.yaml": manifest},
		"listed":    {"m.yaml": manifest, "kustomization.yaml": "resources: [m.yaml]"},
		"kustomize": {"m.yaml": manifest, "kustomization.yaml": "resources: [m.yaml]\nnamespace: shop"},
		"helm":      {"templates/m.yaml": manifest, "Chart.yaml": chartFile("c", "1.0.0")},
	} {
		t.Run(name, func(t *testing.T) { test(t, f.write(t)) })
	}
}

func names(revision *sources.Revision) (all []string) {
	for _, object := range revision.Objects {
		all = append(all, object.Manifest.GetName())
	}
	return all
}

func TestObjectsKeepTheirFileAndLine(t *testing.T) {
	dir := files{
		"app/web.yaml": "# about a\n" + configMap("a") + "---\n\n" + configMap("b"),
		"c.JSON":       "\n" + `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}`,
		"README.md":    "not read",
	}.write(t)
	wantObjects(t, render(t, dir, defaults), "a app/web.yaml:2", "b app/web.yaml:8", "c c.JSON:2")
	wantObjects(t, render(t, dir, sources.Options{Path: "./app/"}), "a app/web.yaml:2", "b app/web.yaml:8")
	wantObjects(t, render(t, filepath.Join(dir, "c.JSON"), defaults), "c c.JSON:2")
}

func TestRevisionOfADirectoryFollowsItsContent(t *testing.T) {
	id := func(name string) string { return render(t, files{"a.yaml": configMap(name)}.write(t), defaults).ID }
	if first, copied, other := id("a"), id("a"), id("b"); first != copied || first == other {
		t.Errorf("got %s, %s for a copy and %s for other content", first, copied, other)
	}
}

func TestNothingIsNoErrorButAMissingPathIs(t *testing.T) {
	dir := files{"empty.yaml": "# gone\n", "k/kustomization.yaml": "resources: []"}.write(t)
	wantObjects(t, render(t, dir, defaults))
	wantError(t, dir, sources.Options{Path: "apps"}, `"apps"`, "no such file")
	wantError(t, filepath.Join(dir, "apps"), defaults, "apps", "no such file")
	wantError(t, dir, sources.Options{Path: "../"}, "out of the source")
	for _, cutShort := range []string{"", "kind: Kustomization", "resources:\n"} {
		dir := files{"kustomization.yaml": "resources: [base]", "base/kustomization.yaml": cutShort}.write(t)
		wantError(t, dir, defaults, "base/kustomization.yaml: the file is empty")
	}
}

func TestASubmoduleThatIsNotCheckedOutIsAnError(t *testing.T) {
	dir := files{".git/HEAD": "", ".gitmodules": "[submodule \"s\"]\r\n\tpath = apps/shared\r\n", "apps/a.yaml": configMap("a")}.write(t)
	check(t, os.Mkdir(filepath.Join(dir, "apps", "empty"), 0o755))
	wantObjects(t, render(t, dir, defaults), "a apps/a.yaml:1")
	check(t, os.Mkdir(filepath.Join(dir, "apps", "shared"), 0o755))
	for _, start := range []string{"", "apps", "apps/shared"} {
		wantError(t, filepath.Join(dir, start), defaults, "the submodule is not checked out")
	}
}

func TestNoManifestIsLeftOutInSilence(t *testing.T) {
	revision := render(t, files{
		"cloudbuild.yaml": configMap("a"),
		".sourceignore":   "/base/\n!keep.yaml\n", "base/b.yaml": configMap("b"), "live": "-> base",
		"export.yaml": "\n", "app.jsonnet": "{}", ".argocd-source-web.yaml": "kustomize: {images: [web:2]}",
	}.write(t), defaults)
	wantObjects(t, revision, "a cloudbuild.yaml:1", "b base/b.yaml:1")
	wantParts(t, warnings(revision), "export.yaml: the file is empty", "app.jsonnet: skipped", ".argocd-source-web.yaml: Argo CD's overrides are not applied")
}

func TestEveryBadFileIsReportedAndNothingIsRendered(t *testing.T) {
	dir := files{
		"good.yaml":            configMap("good"),
		"indent.yaml":          configMap("a") + " data: {}\n",
		"nameless.yaml":        "apiVersion: v1\nkind: ConfigMap\nmetadata:\nname: a\n",
		"kindless.yaml":        "apiVersion: v1\nKind: ConfigMap\nmetadata: {name: a}\n",
		"split.yaml":           configMap("b") + "---\ndata: {a: b}\n",
		"number.yaml":          configMap("123"),
		"label.yaml":           configMap("c") + "  labels: {version: 1.0}\n",
		"generated.yaml":       "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-}\n",
		"lfs.yaml":             "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
		"k/kustomization.yaml": "resources:\n- gone.yaml\n- bad.yaml\n",
		"k/bad.yaml":           "a: b: c\n",
	}.write(t)
	wantError(t, dir, defaults, "10 problems", "indent.yaml:5: invalid YAML", "nameless.yaml:1: the object has no metadata.name",
		"kindless.yaml:1: the object has no kind", "split.yaml:6:", "number.yaml:1: metadata.name must be text", "value of version in quotes",
		"generated.yaml:1: only a hook", "lfs.yaml:1:", "k/kustomization.yaml:2: gone.yaml: there is no such file", "k/bad.yaml:1: invalid YAML")
}

func TestHooksMayGenerateTheirNames(t *testing.T) {
	hook := "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-, annotations: {argocd.argoproj.io/hook: PreSync}}\n"
	wantObjects(t, render(t, files{"a.yaml": hook, "b.yaml": hook}.write(t), defaults), " a.yaml:1", " b.yaml:1")
}

func TestSeparatorsLineEndsAndEncodings(t *testing.T) {
	text := configMap("a") + "data:\n  text: |\n    é\n    two\n--- # note\n" + configMap("b")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	for _, saved := range []string{text, "\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), utf16} {
		eachRenderer(t, saved, func(t *testing.T, dir string) {
			revision := render(t, dir, defaults)
			wantList(t, "names", names(revision), "a", "b")
			wantFields(t, revision.Objects[0], map[string]any{"data.text": "é\ntwo\n"})
		})
	}
}

func TestMergeKeysAndOctalNumbers(t *testing.T) {
	const service = `apiVersion: example.com/v1
kind: Widget
metadata:
  name: a
  labels: &labels {app: web}
spec:
  mode: 0744
  day: 2024-01-02
  selector: {<<: *labels, tier: front}
`
	eachRenderer(t, service, func(t *testing.T, dir string) {
		wantFields(t, render(t, dir, defaults).Objects[0],
			map[string]any{"spec.selector.app": "web", "spec.selector.tier": "front", "spec.mode": 484, "spec.day": "2024-01-02"})
	})
}

func TestEmptyDocumentsAndLists(t *testing.T) {
	const lists = `# a licence
---
apiVersion: v1
kind: ConfigMapList
items:
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleList
items:
- metadata: {name: a}
- null
---
`
	eachRenderer(t, lists, func(t *testing.T, dir string) {
		revision := render(t, dir, defaults)
		wantList(t, "names", names(revision), "a")
		wantFields(t, revision.Objects[0], map[string]any{"kind": "Role", "apiVersion": "rbac.authorization.k8s.io/v1"})
	})
}

func TestOtherToolsFilesAreSkippedAndReported(t *testing.T) {
	revision := render(t, files{
		"a.yaml":               configMap("a") + "data:\n  text: |\n    # +argocd:skip-file-rendering\n",
		".yamllint.yaml":       "extends: default\n",
		"renovate.json":        `{"extends": []}`,
		"kind.yaml":            "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n",
		"patch.yaml":           "- {op: remove, path: /spec}\n",
		"marked.yaml":          "# +argocd:skip-file-rendering\n{{ not yaml",
		"local.yaml":           configMap("local") + "  annotations: {config.kubernetes.io/local-config: 'true'}\n",
		"chart/Chart.yaml":     chartFile("c", "1.0.0"),
		"c/kustomization.yaml": "kind: Component\nnamePrefix: x-\n",
		".github/ci.yaml":      "on: [",
	}.write(t), defaults)
	wantObjects(t, revision, "a a.yaml:1")
	wantParts(t, warnings(revision), ".yamllint.yaml: skipped", "renovate.json: skipped", "kind.yaml: skipped", "patch.yaml: skipped",
		"marked.yaml: skipped", "chart: skipped", "c: skipped")
}

func TestSourceIgnore(t *testing.T) {
	dir := files{
		".sourceignore":      "\uFEFF# all but one folder\r\n/*\r\n!/deploy/apps/\r\n*.draft.yaml\r\n",
		"top.yaml":           configMap("top"),
		"deploy/other.yaml":  configMap("other"),
		"deploy/apps/a.yaml": configMap("a"), "deploy/apps/a.draft.yaml": "{",
		"deploy/apps/.sourceignore": "/b.yaml\n",
		"deploy/apps/b.yaml":        "{", "deploy/apps/sub/b.yaml": configMap("b"),
	}.write(t)
	for _, path := range []string{"", "deploy/apps"} {
		wantObjects(t, render(t, dir, sources.Options{Path: path}), "a deploy/apps/a.yaml:1", "b deploy/apps/sub/b.yaml:1")
	}
}

func TestAnObjectDefinedTwiceNamesBothPlaces(t *testing.T) {
	twice := files{"a.yaml": configMap("x"), "b.yaml": "\n" + configMap("x")}
	wantError(t, twice.write(t), defaults, "b.yaml:2: ConfigMap x is already defined at a.yaml:1")
	twice["kustomization.yaml"] = "resources: [a.yaml, b.yaml]"
	wantError(t, twice.write(t), defaults, "b.yaml:2: ConfigMap x is already defined at a.yaml:1")
	twice["kustomization.yaml"] += "\nnamePrefix: p-"
	wantError(t, twice.write(t), defaults, "ConfigMap x is defined twice, at a.yaml:1 and b.yaml:2")

	versions := files{"a.yaml": "apiVersion: example.com/v1\nkind: W\nmetadata: {name: x}", "b.yaml": "apiVersion: example.com/v2\nkind: W\nmetadata: {name: x}"}
	wantError(t, versions.write(t), defaults, "already defined at a.yaml:1")
}

func TestLinks(t *testing.T) {
	dir := files{"shared/a.yaml": configMap("a"), "b.txt": configMap("b"), "app/shared": "-> ../shared", "app/b.yaml": "-> ../b.txt"}.write(t)
	for _, path := range []string{"app", ""} {
		wantObjects(t, render(t, dir, sources.Options{Path: path}), "a shared/a.yaml:1", "b b.txt:1")
	}

	outside := files{"a.yaml": configMap("a")}.write(t)
	wantError(t, files{
		"absolute": "-> " + outside, "relative.yaml": "-> ../" + filepath.Base(outside) + "/a.yaml",
		"one": "-> two", "two": "-> one", "d/up": "-> ..", "broken": "-> gone",
		".git/config": configMap("token"), "config.yaml": "-> .git/config",
	}.write(t), defaults, "absolute: cannot be followed: it leads out", "relative.yaml: cannot be followed: it leads out",
		"one: cannot be followed: its symbolic links form a loop", "d/up: the link leads back", "broken: cannot be followed", "config.yaml: cannot be followed")
}

func TestExportsAreCleaned(t *testing.T) {
	const server = "uid: u, resourceVersion: '1', generation: 2, creationTimestamp: '2024-01-01T00:00:00Z', managedFields: [{manager: m}]"
	for exported, want := range map[string]string{
		`{apiVersion: v1, kind: Service, metadata: {name: a, %s, ownerReferences: [{uid: o}], annotations: {kubectl.kubernetes.io/last-applied-configuration: x}},
		  spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], type: ClusterIP}, status: {}}`: `{"apiVersion":"v1","kind":"Service","metadata":{"name":"a"},"spec":{"type":"ClusterIP"}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: a, %s}, spec: {clusterIP: None}}`:       `{"apiVersion":"v1","kind":"Service","metadata":{"name":"a"},"spec":{"clusterIP":"None"}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {clusterIP: 10.0.0.10}} # %s`: `{"apiVersion":"v1","kind":"Service","metadata":{"name":"a"},"spec":{"clusterIP":"10.0.0.10"}}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a, %s, annotations: {pv.kubernetes.io/bound-by-controller: 'yes'}},
		  spec: {volumeName: pvc-1}}`: `{"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{"name":"a"},"spec":{}}`,
		`{apiVersion: batch/v1, kind: Job, metadata: {name: a, %s}, spec: {selector: {matchLabels: {controller-uid: u}},
		  template: {metadata: {creationTimestamp: null, labels: {controller-uid: u, app: a}}}}}`: `{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"a"},"spec":{"template":{"metadata":{"labels":{"app":"a"}}}}}`,
		`{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, %s}, secrets: [{name: a-token-x}], imagePullSecrets: [{name: pull}]}`: `{"apiVersion":"v1","imagePullSecrets":[{"name":"pull"}],"kind":"ServiceAccount","metadata":{"name":"a"}}`,
	} {
		revision := render(t, files{"a.yaml": fmt.Sprintf(exported, server)}.write(t), defaults)
		if got := asJSON(revision.Objects[0].Manifest.Object); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestErrorsQuoteNoSecret(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
	const good = secret + "stringData: {a: '31337042'}\n"
	for name, f := range map[string]files{
		"a number":          {"s.yaml": secret + "stringData: {pin: 31337042}"},
		"not a map":         {"s.yaml": secret + "stringData: pin=31337042"},
		"an alias":          {"s.yaml": secret + "stringData:\n  pin: *31337042"},
		"a literal":         {"kustomization.yaml": "secretGenerator: [{name: s, literals: [pin31337042]}]"},
		"a repeated key":    {"kustomization.yaml": "secretGenerator: [{name: s, literals: [a=31337042, a=31337042]}]"},
		"a failed merge":    {"kustomization.yaml": "secretGenerator: [{name: s, behavior: merge, literals: [a=31337042]}]"},
		"an inline patch":   {"s.yaml": good, "kustomization.yaml": "resources: [s.yaml]\npatches:\n- patch: 'stringData: {b: x31337042}'"},
		"a patch unmatched": {"p.yaml": good, "kustomization.yaml": "patches: [{path: p.yaml}]"},
		"a clash":           {"a.yaml": good, "b.yaml": strings.Replace(good, "name: s", "name: s, namespace: b", 1), "kustomization.yaml": "namespace: c\nresources: [a.yaml, b.yaml]"},
	} {
		t.Run(name, func(t *testing.T) {
			text := wantError(t, f.write(t), defaults, ".yaml")
			if strings.Contains(text, "31337042") || strings.Contains(text, "staged-") {
				t.Errorf("the error gives too much away: %s", text)
			}
		})
	}
}

func TestLimits(t *testing.T) {
	dir := files{"large.yaml": ""}.write(t)
	check(t, os.Truncate(filepath.Join(dir, "large.yaml"), 64<<20+1))
	wantError(t, dir, defaults, "large.yaml: the file is larger than the limit of 64 MiB")

	many := `{"apiVersion": "v1", "kind": "ConfigMapList", "items": [{}` + strings.Repeat(",{}", 100_000) + "]}"
	wantError(t, files{"many.json": many}.write(t), defaults, "limit of 100000 objects")

	// Each file is within the limit on aliases, and together they are not within the source's.
	growing := files{}
	for i := range 20 {
		growing[fmt.Sprint(i, ".yaml")] = "a: &a " + strings.Repeat("x", 1<<12) + "\nb: [" + strings.Repeat("*a,", 3500) + "]"
	}
	wantError(t, growing.write(t), defaults, "limit of 256 MiB")
}

func BenchmarkRender(b *testing.B) {
	for _, c := range []struct {
		name           string
		count, perFile int
	}{{"files", 2000, 1}, {"stream", 2000, 2000}, {"stream", 20000, 20000}, {"moved", 20000, 20000}, {"listed", 2000, 1}, {"kustomize", 500, 1}, {"kustomize", 2000, 1}} {
		f, listed := files{}, "resources:\n"
		for i := 0; i < c.count; i += c.perFile {
			var text strings.Builder
			for j := range c.perFile {
				text.WriteString("---\n" + configMap(fmt.Sprint("settings-", i+j)) + "  namespace: shop\n  labels: {app: web}\ndata:\n  level: info\n  url: https://example.com/\n")
			}
			f[fmt.Sprint(i, ".yaml")] = text.String()
			listed += fmt.Sprint("- ", i, ".yaml\n")
		}
		var namespace string
		switch c.name {
		case "moved":
			namespace = "other"
		case "listed":
			f["kustomization.yaml"] = listed
		case "kustomize":
			f["kustomization.yaml"] = listed + "namePrefix: p-"
		}
		b.Run(fmt.Sprint(c.name, "-", c.count), func(b *testing.B) {
			dir := f.write(b)
			for b.Loop() {
				render(b, dir, sources.Options{CacheDir: dir, TargetNamespace: namespace})
			}
		})
	}
}
