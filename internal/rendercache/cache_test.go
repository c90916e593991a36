package rendercache

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/unit"
	"github.com/gitopsctl/gitopsctl/sources"
)

func configMap(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {key: %q}}", name, value)
}

// render stands for one run of a command. It reports whether the cache had the result.
func render(t *testing.T, options Options, source unit.Source) (result *Result, wasCached bool) {
	t.Helper()
	wasCached = true
	cache := New(func(location string, options sources.Options) (sources.Source, error) {
		wasCached = false
		return sources.Open(location, options)
	}, options)
	defer cache.Close()
	return cache.Render(t.Context(), source, sources.Target{}), wasCached
}

func TestAfterAnyEditsTheCacheGivesWhatAFreshRenderDoes(t *testing.T) {
	// Each file is absent, or has one of its contents.
	choices := []struct {
		name     string
		contents []string
	}{
		{"app/a.yaml", []string{configMap("a", "1"), configMap("a", "${VALUE}")}},
		{"app/deep/b.yaml", []string{configMap("b", "1"), "kind: [broken"}},
		{"app/kustomization.yaml", []string{"resources: [a.yaml]", "resources: [../base]"}},
		{"base/kustomization.yaml", []string{"resources: [c.yaml]"}},
		{"base/c.yaml", []string{configMap("c", "1"), configMap("c", "2")}},
		{".sourceignore", []string{"a.yaml", "deep/"}},
		{"unrelated.txt", []string{"1", "2"}},
	}
	random, dir, cached, hits := rand.New(rand.NewPCG(1, 2)), t.TempDir(), Options{Dir: t.TempDir()}, 0
	for step := range 400 {
		file := choices[random.IntN(len(choices))]
		if pick := random.IntN(len(file.contents) + 1); pick < len(file.contents) {
			clitest.WriteFiles(t, dir, map[string]string{file.name: file.contents[pick]})
		} else if err := os.RemoveAll(filepath.Join(dir, file.name)); err != nil {
			t.Fatal(err)
		}
		source := unit.Source{Location: dir, Options: sources.Options{
			Path: "app", Variables: map[string]string{"VALUE": fmt.Sprint("v", random.IntN(2))},
			Artifact: sources.ArtifactOptions{IgnoreAsFlux: random.IntN(2) == 0},
		}}
		got, wasCached := render(t, cached, source)
		want, _ := render(t, Options{Dir: t.TempDir(), Fresh: true}, source)
		if fmt.Sprint(got.Err, got.Refs, got.Digest) != fmt.Sprint(want.Err, want.Refs, want.Digest) {
			t.Fatalf("step %d, after an edit of %s: got %v and %v, want %v and %v", step, file.name, got.Refs, got.Err, want.Refs, want.Err)
		}
		if wasCached {
			hits++
		}
	}
	if hits < 40 {
		t.Errorf("only %d renders came from the cache, which proves little", hits)
	}
}

func TestOnlyARenderThatIsNeededIsMadeAgain(t *testing.T) {
	dir, options := clitest.Files(t, map[string]string{"app/a.yaml": configMap("a", "${VALUE}")}), Options{Dir: t.TempDir()}
	source := unit.Source{Location: dir, Options: sources.Options{Path: "app"}}
	expect := func(after string, want bool) {
		t.Helper()
		if result, wasCached := render(t, options, source); result.Err != nil || wasCached != want || result.Object(0).Manifest.GetName() != "a" {
			t.Fatalf("after %s: cached is %v, and the error %v", after, wasCached, result.Err)
		}
	}
	expect("nothing", false)
	clitest.WriteFiles(t, dir, map[string]string{"other/b.yaml": configMap("b", "")})
	expect("a change to another unit", true)

	stored, err := filepath.Glob(filepath.Join(options.Dir, storeName, "[0-9a-f]*"))
	if err != nil || len(stored) != 1 || os.Truncate(stored[0], 100) != nil {
		t.Fatal(stored, err)
	}
	expect("damage to the stored file", false)
	expect("its repair", true)

	source.Options.SecretVariables = map[string]string{"VALUE": "hunter2-hunter2"}
	expect("a secret is added", false)
	expect("a render with a secret", false)
}
