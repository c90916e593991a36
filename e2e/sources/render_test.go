package sources_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

// objects returns the documents of a YAML stream as JSON.
func objects(t *testing.T, stream string) []string {
	t.Helper()
	var all []string
	for document := range strings.SplitSeq(stream, "\n---\n") {
		data, err := yaml.YAMLToJSON([]byte(document + "\n"))
		if err != nil {
			t.Fatal(err)
		}
		if string(data) != "null" {
			all = append(all, string(data))
		}
	}
	return all
}

func sameAsStock(t *testing.T, ours []string, tool string, args ...string) {
	t.Helper()
	stock := exec.Command(sandboxtest.Tool(t, tool), args...)
	stock.Env = []string{"HOME=" + clitest.Home(t)}
	var stderr strings.Builder
	stock.Stderr = &stderr
	output, err := stock.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, &stderr)
	}
	rendered := clitest.Run(t, "", append([]string{"render"}, ours...)...)
	clitest.Want(t, rendered, 0)
	got, expected := objects(t, rendered.Stdout), objects(t, string(output))
	if tool == "helm" { // which prints them in the order that it would install them in
		slices.Sort(got)
		slices.Sort(expected)
	}
	if len(got) == 0 || !slices.Equal(got, expected) {
		t.Errorf("render gives\n%s\nand %s gives\n%s", strings.Join(got, "\n"), tool, strings.Join(expected, "\n"))
	}
}

func TestExamplesRenderAsWithTheStockTools(t *testing.T) {
	for _, dir := range []string{"kustomize/base", "kustomize/overlays/prod", "helm", "sops/base"} {
		sameAsStock(t, []string{example(dir)}, "kustomize", "build", example(dir), "--enable-helm", "--helm-command", sandboxtest.Tool(t, "helm"))
	}
	chart, values := example("helm/charts/shop"), example("helm/values-prod.yaml")
	sameAsStock(t, []string{chart, "--skip-crds"}, "helm", "template", "shop", chart)
	options := []string{chart, "--values", values, "--set", "cache.megabytes=2000000", "-n", "shop", "--kube-version", "1.33.0"}
	sameAsStock(t, append(options, "--release-name", "blue"), "helm", append([]string{"template", "blue", "--include-crds"}, options...)...)
}

func TestEveryKustomizeFieldRendersAsWithTheStockTool(t *testing.T) {
	dir := filepath.Join("testdata", "everything")
	sameAsStock(t, []string{dir}, "kustomize", "build", dir)
}

func TestAnAwkwardChartRendersAsWithTheStockTool(t *testing.T) {
	dir := filepath.Join("testdata", "awkward")
	sameAsStock(t, []string{dir}, "helm", "template", "awkward", dir)
}

func TestKubePrometheusRendersAsWithTheStockTool(t *testing.T) {
	corpus := os.Getenv("GITOPSCTL_CORPUS")
	if corpus == "" {
		t.Skip("GITOPSCTL_CORPUS does not name a folder that holds kube-prometheus")
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(corpus, "kube-prometheus", "manifests"))); err != nil {
		t.Fatal(err)
	}
	manifests, _ := filepath.Glob(filepath.Join(dir, "*.yaml"))
	kustomization := "resources:\n"
	for _, file := range manifests {
		kustomization += "- " + filepath.Base(file) + "\n"
	}
	for _, more := range []string{"", "labels: [{pairs: {team: sre}}]"} {
		clitest.WriteFiles(t, dir, map[string]string{"kustomization.yaml": kustomization + more})
		sameAsStock(t, []string{dir}, "kustomize", "build", dir)
	}
}

func TestRenderPrintsAList(t *testing.T) {
	for dir, count := range map[string]int{example("plain"): 4, t.TempDir(): 0} {
		var list struct {
			APIVersion, Kind string
			Items            []map[string]any
		}
		output := clitest.Want(t, clitest.Run(t, "", "render", dir, "-o", "json"), 0).Stdout
		if err := json.Unmarshal([]byte(output), &list); err != nil || list.APIVersion != "v1" || list.Kind != "List" || list.Items == nil || len(list.Items) != count {
			t.Errorf("want a List of %d, got %s", count, output)
		}
	}
	clitest.Want(t, clitest.Run(t, "", "render", example("plain"), "-o", "xml"), 1, "yaml or json")
}

func TestRenderPrintsNothingOfABrokenSource(t *testing.T) {
	dir := clitest.Files(t, map[string]string{"a.yaml": read(t, example("plain/web.yaml")), "b.yaml": "a: b: c", "c.json": "{"})
	result := clitest.Run(t, "", "render", dir)
	if clitest.Want(t, result, 1, "b.yaml:1", "c.json:1"); result.Stdout != "" {
		t.Errorf("got %s", result)
	}
}

func TestRenderDecryptsOnlyWhenAsked(t *testing.T) {
	keyed := clitest.Command{Env: []string{"SOPS_AGE_KEY_FILE=" + example("sops/example.agekey")}}
	if output := clitest.Want(t, keyed.Run(t, "render", example("sops/overlays/prod")), 0, "name: pull-secret").Output(); strings.Contains(output, pullToken) {
		t.Errorf("the value is in the clear:\n%s", output)
	}
	clitest.Want(t, keyed.Run(t, "render", example("sops/overlays/prod"), "--decrypt"), 0, pullToken)
	clitest.Want(t, clitest.Run(t, "", "render", example("sops/overlays/prod"), "--decrypt"), 0, "Warning: pull-secret.enc.yaml:1: no key")
}

func TestRenderedYAMLReadsBackTheSame(t *testing.T) {
	const manifest = `{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"},
		"spec": {"on": ["yes", "0744", "1e3", "2024-01-02", "\u0085\u007f\u001b", "\n  a\n---\nb ", "a\r\n", "", 1.5, 10000000000, null]}}`
	dir := clitest.Files(t, map[string]string{"a\nb: c.json": manifest})
	again := clitest.Files(t, map[string]string{"a.yaml": clitest.Want(t, clitest.Run(t, "", "render", dir), 0).Stdout})
	first := clitest.Want(t, clitest.Run(t, "", "render", dir, "-o", "json"), 0, `\u0085`).Stdout
	if second := clitest.Want(t, clitest.Run(t, "", "render", again, "-o", "json"), 0).Stdout; first != second {
		t.Errorf("%s\nreads back as\n%s", first, second)
	}
}
