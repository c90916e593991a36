package renderpool

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/diff"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
	"github.com/gitopsctl/gitopsctl/sources"
)

const (
	repository = "../../.."
	configMap  = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == Command {
		if Serve() != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func newPool(t testing.TB, maxWorkers int) *Pool {
	pool := New(Limits{CPUTime: 5 * time.Minute, Memory: 2 << 30}, maxWorkers)
	t.Cleanup(pool.Close)
	return pool
}

func (p *Pool) running() []*worker {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.workers)
}

func awaitWorkers(t *testing.T, pool *Pool, want int) {
	t.Helper()
	sandboxtest.Eventually(t, "the number of workers to settle", func() error {
		if len(pool.running()) != want {
			return errors.New("there are too many or too few")
		}
		return nil
	})
}

type opener func(string, sources.Options) (sources.Source, error)

func (open opener) render(ctx context.Context, location string, options sources.Options) (*sources.Revision, error) {
	source, err := open(location, options)
	if err != nil {
		return nil, err
	}
	return source.Render(ctx, sources.Target{Namespace: "target", KubernetesVersion: "v1.33.1", APIVersions: []string{"example.com/v1"}})
}

// wantSameAsInProcess renders both ways, and returns the worker's result.
func wantSameAsInProcess(t *testing.T, pool *Pool, location string, options sources.Options) (*sources.Revision, error) {
	t.Helper()
	options.CacheDir = t.TempDir()
	want, wantErr := opener(sources.Open).render(t.Context(), location, options)
	got, err := opener(pool.Open).render(t.Context(), location, options)
	if (err == nil) != (wantErr == nil) ||
		err != nil && (err.Error() != wantErr.Error() || errors.Is(err, sources.ErrUnavailable) != errors.Is(wantErr, sources.ErrUnavailable)) {
		t.Fatalf("%s: the worker's error is %v, want %v", location, err, wantErr)
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: the worker's revision differs:\n%s", location, diff.Diff(want, got))
	}
	return got, err
}

func exampleKeys(t *testing.T) map[string][]byte {
	key, err := os.ReadFile(repository + "/examples/sops/example.agekey")
	if err != nil {
		t.Fatal(err)
	}
	return map[string][]byte{"example.agekey": key}
}

func TestEveryExampleFolderRendersAsInProcess(t *testing.T) {
	pool := newPool(t, 1)
	var failures, warnings, unknownPaths int
	for _, top := range []string{"examples", "e2e/sources/testdata"} {
		err := filepath.WalkDir(filepath.Join(repository, top), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			for _, options := range []sources.Options{{NoDecrypt: true}, {DecryptionKeys: exampleKeys(t), TargetNamespace: "moved"}} {
				revision, err := wantSameAsInProcess(t, pool, path, options)
				if err != nil {
					failures++
					continue
				}
				warnings += len(revision.Warnings)
				for _, object := range revision.Objects {
					unknownPaths += len(object.UnknownPaths)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if min(failures, warnings, unknownPaths) == 0 {
		t.Errorf("the folders should give some of each, and gave %d errors, %d warnings and %d unknown paths", failures, warnings, unknownPaths)
	}
}

func TestTheCorpusRendersAsInProcess(t *testing.T) {
	corpus := os.Getenv("GITOPSCTL_CORPUS")
	if corpus == "" {
		t.Skip("GITOPSCTL_CORPUS does not name a folder that holds kube-prometheus and openshift-crds")
	}
	pool := newPool(t, 1)
	for _, dir := range []string{"kube-prometheus/manifests", "openshift-crds"} {
		if revision, err := wantSameAsInProcess(t, pool, filepath.Join(corpus, dir), sources.Options{}); err != nil || len(revision.Objects) == 0 {
			t.Errorf("%s gives no objects: %v", dir, err)
		}
	}
}

func TestValuesKeepTheirTypesAndBytes(t *testing.T) {
	dir := clitest.Files(t, map[string]string{"a.yaml": `apiVersion: example.com/v1
kind: Widget
metadata: {name: a}
numbers: [0, -1, 1.5, 1e30, 9223372036854775807, -9223372036854775808, 18446744073709551615]
empty: [null, {}, [], "", {a: null}]
secret: ${token}
deep: ` + strings.Repeat("[", 190) + strings.Repeat("]", 190) + `
long: [` + strings.Repeat("0,", 200_000) + `]`})
	revision, err := wantSameAsInProcess(t, newPool(t, 1), dir, sources.Options{SecretVariables: map[string]string{"token": "a\xfe\x00b"}})
	if err != nil {
		t.Fatal(err)
	}
	if object := revision.Objects[0]; object.Manifest.Object["secret"] != "a\xfe\x00b" || !slices.Equal(object.SecretPaths, []string{"secret"}) {
		t.Errorf("the secret is %q, at %v", object.Manifest.Object["secret"], object.SecretPaths)
	}
}

func TestErrorsAreThoseOfAnInProcessRender(t *testing.T) {
	pool := newPool(t, 1)
	server := gittest.New(t, map[string]string{"good/a.yaml": configMap, "bad/a.yaml": "a: b: c", "bad/b.json": "{"}).ServeHTTP(t, gittest.Access{Password: "right"})
	login := map[string][]byte{"username": []byte("me"), "password": []byte("right")}
	for name, test := range map[string]struct {
		options            sources.Options
		fails, unavailable bool
	}{
		"good":          {options: sources.Options{Credentials: login, Path: "good"}},
		"two bad files": {options: sources.Options{Credentials: login, Path: "bad"}, fails: true},
		"bad options":   {options: sources.Options{Variables: map[string]string{"1": ""}}, fails: true},
		"no login":      {fails: true, unavailable: true},
		"no such ref":   {options: sources.Options{Credentials: login, Ref: "gone"}, fails: true, unavailable: true},
	} {
		_, err := wantSameAsInProcess(t, pool, server.URL, test.options)
		if (err != nil) != test.fails || errors.Is(err, sources.ErrUnavailable) != test.unavailable {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAWorkerIsReusedAndReplacedIfItDies(t *testing.T) {
	pool, dir := newPool(t, 4), clitest.Files(t, map[string]string{"a.yaml": configMap})
	pool.Prestart()
	first := pool.running()
	for _, path := range []string{"", "missing", ""} {
		if _, err := opener(pool.Open).render(t.Context(), dir, sources.Options{Path: path}); (err != nil) != (path == "missing") {
			t.Fatalf("path %q: got %v", path, err)
		}
	}
	if !slices.Equal(pool.running(), first) {
		t.Fatal("renders in a row did not share the first worker")
	}
	first[0].kill()
	<-first[0].exited
	if _, err := opener(pool.Open).render(t.Context(), dir, sources.Options{}); err != nil {
		t.Errorf("the death of an idle worker failed the next render: %v", err)
	}
}

// Each build stops at a remote base until the test lets it go on.
func TestBuildsRunSideBySideUpToTheBoundAndSpareWorkersStop(t *testing.T) {
	const bound, renders = 2, 4
	pool := newPool(t, bound)
	server := gittest.New(t, map[string]string{"a.yaml": configMap, "kustomization.yaml": "resources: [a.yaml]"}).ServeHTTP(t, gittest.Access{})
	arrived, proceed := make(chan struct{}, 100), make(chan struct{})
	server.OnRequest(func() {
		arrived <- struct{}{}
		<-proceed
	})
	dir := clitest.Files(t, map[string]string{"kustomization.yaml": "{namePrefix: p-, resources: ['" + server.URL + "']}"})
	var builds sync.WaitGroup
	for range renders {
		builds.Go(func() {
			revision, err := opener(pool.Open).render(t.Context(), dir, sources.Options{CacheDir: t.TempDir()})
			if err != nil || revision.Objects[0].Manifest.GetName() != "p-a" {
				t.Errorf("got %v, %v", revision, err)
			}
		})
	}
	for range bound {
		<-arrived
	}
	pool.mu.Lock()
	pool.lastStart = time.Time{} // so that only the bound can prevent another start
	pool.mu.Unlock()
	if w, _, _ := pool.tryAcquire(true); w != nil || len(pool.running()) != bound {
		t.Errorf("%d workers run, and the bound is %d", len(pool.running()), bound)
	}
	close(proceed)
	builds.Wait()
	awaitWorkers(t, pool, 1)
}

func TestCancellingAFetchStopsTheWorkerAndLeavesNoPartialFile(t *testing.T) {
	pool, options := newPool(t, 1), sources.Options{CacheDir: t.TempDir()}
	server := gittest.New(t, map[string]string{"a.yaml": configMap}).ServeHTTP(t, gittest.Access{})
	partialFiles := func() []string {
		files, _ := filepath.Glob(filepath.Join(options.CacheDir, "*", "tmp-*"))
		return files
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server.OnRequest(func() {
		if len(partialFiles()) > 0 {
			server.SetDelay(time.Hour)
			cancel()
		}
	})
	if _, err := opener(pool.Open).render(ctx, server.URL, options); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if len(pool.running()) > 0 || len(partialFiles()) > 0 {
		t.Errorf("%d workers and the files %v are left", len(pool.running()), partialFiles())
	}
}

func chartWith(t *testing.T, template string) string {
	return clitest.Files(t, map[string]string{"Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "templates/a.yaml": template})
}

func TestEarlierRendersDoNotCountAgainstTheMemoryLimit(t *testing.T) {
	pool := New(Limits{CPUTime: time.Minute, Memory: 256 << 20}, 1)
	t.Cleanup(pool.Close)
	// One such string fits within the limit, and two do not.
	chart := chartWith(t, `{{ $s := repeat 150000000 "x" }}`+configMap)
	for i := range 5 {
		if _, err := opener(pool.Open).render(t.Context(), chart, sources.Options{}); err != nil {
			t.Fatalf("render %d: %v", i+1, err)
		}
	}
}

// A plan goes on without a base whose content is at fault, but not without one that is unavailable.
func TestAKilledWorkerIsNotTheContentsFault(t *testing.T) {
	pool := New(Limits{CPUTime: time.Minute, Memory: 256 << 20}, 1)
	t.Cleanup(pool.Close)
	server := gittest.New(t, map[string]string{"a.yaml": configMap}).ServeHTTP(t, gittest.Access{})
	server.OnRequest(func() {
		for _, w := range pool.running() {
			w.kill()
			<-w.exited
		}
	})
	if _, err := opener(pool.Open).render(t.Context(), server.URL, sources.Options{CacheDir: t.TempDir()}); !errors.Is(err, sources.ErrUnavailable) {
		t.Errorf("a killed worker gives %v, which should match ErrUnavailable", err)
	}
	greedy := chartWith(t, `{{ until 500000000 | len }}`)
	if _, err := opener(pool.Open).render(t.Context(), greedy, sources.Options{}); err == nil || errors.Is(err, sources.ErrUnavailable) {
		t.Errorf("a render over a limit gives %v, which should not match ErrUnavailable", err)
	}
}

func panicWithASecret() result { panic("hunter2") }

func TestAPanicIsReportedByItsFunctionAlone(t *testing.T) {
	if got := reportPanic(panicWithASecret); !strings.HasSuffix(got.PanicIn, "renderpool.panicWithASecret") || !reflect.DeepEqual(got, result{PanicIn: got.PanicIn}) {
		t.Errorf("got %+v", got)
	}
}
