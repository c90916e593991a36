package sources_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitopsctl/gitopsctl/sources"
)

func chartFile(name, version string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n"
}

// chart has one ConfigMap, with the given data.
func chart(name, version, data string) files {
	return files{"Chart.yaml": chartFile(name, version), "templates/m.yaml": configMap("{{ .Chart.Name }}") + "data:\n" + data}
}

func (f files) packed(t *testing.T) string {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for name, content := range f {
		check(t, archive.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(content))}))
		_, err := archive.Write([]byte(content))
		check(t, err)
	}
	check(t, archive.Close())
	check(t, zipped.Close())
	return out.String()
}

func digest(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

// chartServer is a chart repository at /charts and an OCI registry at /v2, with the chart "db".
type chartServer struct {
	*httptest.Server
	pages    map[string]string
	requests atomic.Int32
}

func serveCharts(t *testing.T, start func(http.Handler) *httptest.Server, password string) *chartServer {
	s := &chartServer{pages: map[string]string{"/v2/team/db/tags/list": `{"tags": ["1.0.0", "1.2.0", "2.0.0-rc.1", "latest"]}`}}
	index := "entries:\n  db:\n"
	for _, version := range []string{"1.0.0", "1.2.0", "2.0.0-rc.1"} {
		packed := chart("db", version, "  version: {{ .Chart.Version }}").packed(t)
		index += fmt.Sprintf("  - {version: %s, urls: [db-%[1]s.tgz], digest: %s}\n", version, digest(packed)[len("sha256:"):])
		s.pages["/charts/db-"+version+".tgz"], s.pages["/v2/team/db/blobs/"+digest(packed)] = packed, packed
		s.pages["/v2/team/db/manifests/"+version] = fmt.Sprintf(`{"schemaVersion": 2, "layers": [{"digest": %q, "size": %d,
			"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip"}]}`, digest(packed), len(packed))
	}
	s.pages["/charts/index.yaml"] = index
	s.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		page, exists := s.pages[r.URL.Path]
		if _, given, _ := r.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if !exists {
			w.WriteHeader(http.StatusNotFound)
		} else {
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			w.Header().Set("Docker-Content-Digest", digest(page))
			fmt.Fprint(w, page)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *chartServer) registry() string { return "oci://" + s.Listener.Addr().String() + "/team" }

func TestChartValuesAndCapabilities(t *testing.T) {
	f := chart("app", "1.0.0", `  values: {{ .Values | toJson | quote }}
  release: {{ .Release.Name }}/{{ .Release.Namespace }}
  cluster: {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "example.com/v1/Widget" }} {{ .Capabilities.APIVersions.Has "policy/v1beta1" }}`)
	maps.Copy(f, files{
		"values.yaml": "{a: chart, b: chart, c: chart, d: chart, gone: chart}", "prod.yaml": "{b: file, c: file, d: file, gone: null}",
		"templates/NOTES.txt": "Thanks", "crds/c.yaml": configMap("crd"), ".helmignore": "*.bak", "templates/m.bak": "{{ broken",
	})
	options := sources.Options{Helm: sources.HelmOptions{
		ReleaseName: "blue", ValuesFiles: []string{"prod.yaml"}, Values: []sources.HelmValues{{Content: []byte("{c: given, d: given}")}}, Set: []string{"d=set"},
	}}
	source, err := sources.Open(f.write(t), options)
	check(t, err)
	revision, err := source.Render(t.Context(), sources.Target{Namespace: "shop", KubernetesVersion: "v1.31.2+k3s1", APIVersions: []string{"v1", "example.com/v1/Widget"}})
	check(t, err)
	wantObjects(t, revision, "crd crds/c.yaml:1", "app templates/m.yaml:1")
	wantFields(t, revision.Objects[1], map[string]any{
		"data.values": `{"a":"chart","b":"file","c":"given","d":"set"}`, "data.release": "blue/shop", "data.cluster": "31 true false",
	})

	revision = render(t, filepath.Join(files{"app.tgz": chart("app", "1.0.0", "  in: {{ .Release.Namespace }}").packed(t)}.write(t), "app.tgz"), sources.Options{TargetNamespace: "other"})
	wantFields(t, revision.Objects[0], map[string]any{"metadata.namespace": "other", "data.in": "other"})
	wantError(t, files{"a.yaml": configMap("a")}.write(t), options, "not a chart")
}

func TestChartErrors(t *testing.T) {
	for want, more := range map[string]files{
		"app/templates/b.yaml:2":                                {"templates/b.yaml": "\n{{ required \"set it\" .Values.x }}"},
		"app/templates/b.yaml: line 3 of the template's output": {"templates/b.yaml": "a: 1\n---\na: b: c"},
		"app/values.yaml:2: invalid YAML":                       {"values.yaml": "a: 1\n b: 2"},
		"needs Kubernetes <1.0":                                 {"Chart.yaml": chartFile("c", "1.0.0") + "kubeVersion: <1.0"},
		"missing property 'x'":                                  {"values.schema.json": `{"required": ["x"]}`},
		"dependency db: it has no repository":                   {"Chart.yaml": chartFile("c", "1.0.0") + "dependencies: [{name: db, version: 1.0.0}]"},
		"cycle of dependencies":                                 {"Chart.yaml": chartFile("c", "1.0.0") + "dependencies: [{name: c, version: 1.0.0, repository: 'file://.'}]"},
		"larger than the limit of 100 MiB":                      {"charts/big.tgz": headerOnly(t, 101<<20)},
	} {
		f := files{"app/Chart.yaml": chartFile("c", "1.0.0")}
		for name, content := range more {
			f["app/"+name] = content
		}
		wantError(t, f.write(t), sources.Options{Path: "app"}, want)
	}
}

func TestADependencyInChartsIsUsedAtAnyVersionAndNeverMissed(t *testing.T) {
	f := files{
		"app/Chart.yaml":           chartFile("app", "1.0.0") + "dependencies: [{name: db, version: 2.0.0, repository: 'file://../db'}]",
		"app/charts/db/Chart.yaml": chartFile("db", "1.0.0"), "app/charts/db/templates/old.yaml": configMap("old"),
		"db/Chart.yaml": chartFile("db", "2.0.0"), "db/templates/new.yaml": configMap("new"),
	}
	revision := render(t, f.write(t), sources.Options{Path: "app"})
	wantList(t, "names", names(revision), "old")
	wantParts(t, warnings(revision), "version 1.0.0 in charts/ is used, though 2.0.0 is asked for")

	packed := files{"app.tgz": files{"Chart.yaml": f["app/Chart.yaml"]}.packed(t)}
	wantError(t, packed.write(t), sources.Options{Path: "app.tgz"}, "lacks its dependency db")
}

func TestAChartInAKustomizationIsReadByKustomizesRules(t *testing.T) {
	revision := render(t, files{
		"kustomization.yaml":        "helmCharts: [{name: a, valuesInline: {db: {port: null, host: b}}}]",
		"charts/a/Chart.yaml":       chartFile("a", "1.0.0"),
		"charts/a/values.yaml":      "db: {port: 1, host: a}",
		"charts/a/templates/m.yaml": configMap("a") + "data: {n: yes, db: '{{ .Values.db.host }}:{{ .Values.db.port }}'}",
	}.write(t), defaults)
	wantFields(t, revision.Objects[0], map[string]any{"data.n": "yes", "data.db": "b:1"})
}

// headerOnly is an archive that announces a file of some size.
func headerOnly(t *testing.T, size int64) string {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	check(t, tar.NewWriter(zipped).WriteHeader(&tar.Header{Name: "big/data", Size: size}))
	check(t, zipped.Close())
	return out.String()
}

func TestASchemaCannotMakeRequests(t *testing.T) {
	server := serveCharts(t, httptest.NewServer, "")
	f := chart("app", "1.0.0", "  a: b")
	f["values.schema.json"] = `{"properties": {"a": {"$ref": "` + server.URL + `/schema.json"}}}`
	if wantParts(t, warnings(render(t, f.write(t), defaults)), "values are not checked"); server.requests.Load() > 0 {
		t.Error("the schema was fetched")
	}
}

func TestChartsFromRepositoriesAndRegistries(t *testing.T) {
	server := serveCharts(t, httptest.NewTLSServer, "t0ken")
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for location, name := range map[string]string{server.URL + "/charts/": "db", server.registry() + "/db": ""} {
		secret := map[string][]byte{"username": []byte("ci"), "password": []byte("t0ken"), "ca.crt": authority}
		options := sources.Options{Restricted: true, CacheDir: t.TempDir(), Helm: sources.HelmOptions{Chart: name, Credentials: secret}}
		for ref, want := range map[string]string{"": "1.2.0", "~1.0": "1.0.0", "2.0.0-rc.1": "2.0.0-rc.1"} {
			options.Ref = ref
			revision := render(t, location, options)
			if wantFields(t, revision.Objects[0], map[string]any{"data.version": want}); revision.ID != "db-"+want {
				t.Errorf("the revision is %s", revision.ID)
			}
		}
		options.Ref = "^3"
		wantError(t, location, options, `versions matches "^3"`)

		options.Ref = "1.2.0"
		before := server.requests.Load()
		if render(t, location, options); server.requests.Load() != before {
			t.Error("a cached version was asked for again")
		}
		archives, _ := filepath.Glob(filepath.Join(options.CacheDir, "charts", "*", "*.tgz"))
		for _, archive := range archives {
			if err := os.Truncate(archive, 100); err != nil {
				t.Fatal(err)
			}
		}
		if render(t, location, options); server.requests.Load() == before {
			t.Error("a damaged archive was not fetched again")
		}
		secret["password"] = []byte("wrong")
		wantError(t, location, options, "401")
	}
}

func TestAChartMustHaveTheDigestInItsIndex(t *testing.T) {
	server := serveCharts(t, httptest.NewServer, "")
	server.pages["/charts/db-1.2.0.tgz"] = server.pages["/charts/db-1.0.0.tgz"]
	wantError(t, server.URL+"/charts", sources.Options{Helm: sources.HelmOptions{Chart: "db"}}, "digest")
}

func TestDependenciesAreFetched(t *testing.T) {
	// The server refuses a request that has a password, so none may be sent to it.
	server := serveCharts(t, httptest.NewServer, "")
	f := files{
		"app/Chart.yaml": chartFile("app", "1.0.0") + fmt.Sprintf(`dependencies:
- {name: db, version: ~1.0, repository: %q, alias: locked}
- {name: db, version: ^1.2, repository: %q, alias: pulled}
- {name: db, version: ~1.0, repository: %[1]q, alias: unused, condition: unused.enabled}
- {name: near, version: 1.0.0, repository: "file://../near"}
- {name: packed, version: 1.0.0}`, server.URL+"/charts", server.registry()),
		"app/values.yaml":       "unused: {enabled: false}",
		"app/charts/packed.tgz": chart("packed", "1.0.0", "  a: b").packed(t),
	}
	for name, content := range chart("near", "1.0.0", "  a: b") {
		f["near/"+name] = content
	}
	credentials := map[string][]byte{"url": []byte("https://charts.example.com"), "username": []byte("ci"), "password": []byte("t0ken")}
	options := sources.Options{Path: "app", Helm: sources.HelmOptions{Credentials: credentials}}
	wantObjects(t, render(t, f.write(t), options), "near near/templates/m.yaml:1", "packed app/charts/packed.tgz/templates/m.yaml:1",
		"locked "+server.URL+"/charts/db/templates/m.yaml:1", "pulled "+server.registry()+"/db/templates/m.yaml:1")

	f = files{
		"Chart.yaml": chartFile("app", "1.0.0") + "dependencies: [{name: db, version: ^1, repository: '" + server.URL + "/charts'}]",
		"Chart.lock": "dependencies: [{name: db, version: 1.0.0}]",
	}
	wantFields(t, render(t, f.write(t), defaults).Objects[0], map[string]any{"data.version": "1.0.0"})

	pulled := files{"kustomization.yaml": "namePrefix: k-\nhelmCharts: [{name: db, version: 1.0.0, repo: '" + server.registry() + "'}]"}
	wantFields(t, render(t, pulled.write(t), defaults).Objects[0], map[string]any{"metadata.name": "k-db", "data.version": "1.0.0"})
}

func TestRandomValuesAreVolatile(t *testing.T) {
	f := files{"kustomization.yaml": "namePrefix: k-\nhelmCharts: [{name: app}]"}
	for name, content := range chart("app", "1.0.0", `  password: {{ randAlphaNum 20 | quote }}
  day: {{ now | date "2006-01-02" | quote }}
  steady: {{ keys (dict "a" 1 "b" 2 "c" 3 "d" 4 "e" 5) | join "" }}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: "migrate-{{ randAlpha 12 | lower }}"}}`) {
		f["charts/app/"+name] = content
	}
	dir := f.write(t)
	for _, options := range []sources.Options{{}, {Path: "charts/app"}} {
		first, second := render(t, dir, options), render(t, dir, options)
		wantList(t, "volatile paths", object(t, first, "ConfigMap").VolatilePaths, "data.day", "data.password")
		wantFields(t, object(t, first, "ConfigMap"), map[string]any{"data.steady": "abcde"})
		wantList(t, "names", names(first), names(second)...)
		wantParts(t, warnings(first), "data.day, data.password a new value each time", "migrate-")
	}
}

func TestSecretValuesAreFollowedThroughAChart(t *testing.T) {
	f := chart("app", "1.0.0", `  url: {{ printf "db://%s" .Values.password | b64enc }}
  sum: {{ .Values.password | sha256sum | quote }}
  port: {{ .Values.port | quote }}
  open: text`)
	f["secrets.yaml"] = fixture(t, "values.yaml")
	dir := f.write(t)
	decrypted := withKeys(t, "test.agekey")
	decrypted.Helm.ValuesFiles = []string{"secrets.yaml"}
	fromSecret := sources.Options{Helm: sources.HelmOptions{Values: []sources.HelmValues{{Content: []byte("{password: correct-horse, port: 5432}"), Secret: true}}}}
	for _, options := range []sources.Options{decrypted, fromSecret} {
		settings := render(t, dir, options).Objects[0]
		wantFields(t, settings, map[string]any{"data.url": base64.StdEncoding.EncodeToString([]byte("db://" + password)), "data.port": "5432"})
		wantList(t, "secret paths", settings.SecretPaths, "data.port", "data.sum", "data.url")
	}

	decrypted.NoDecrypt = true
	locked := render(t, dir, decrypted)
	if wantList(t, "unknown paths", locked.Objects[0].UnknownPaths, "data.port", "data.sum", "data.url"); len(locked.Unidentified) != 1 {
		t.Errorf("unidentified are %v", locked.Unidentified)
	}

	f["templates/picky.yaml"] = `{{ if not (hasPrefix "correct" .Values.password) }}{{ fail "no" }}{{ end }}`
	wantParts(t, strings.Join(render(t, f.write(t), fromSecret).Objects[0].SecretPaths, " "), "data.port", "data.url")

	f["templates/picky.yaml"] = `{{ fail .Values.password }}`
	if text := wantError(t, f.write(t), fromSecret, "picky.yaml"); strings.Contains(text, password) {
		t.Errorf("the error quotes the value: %s", text)
	}
}

func TestChartRepositoriesAsTheyAreServed(t *testing.T) {
	packed := chart("db", "1.0.0", "  a: b").packed(t)
	// This index is JSON with an emoji, the URLs are signed, and the archive is said to be compressed for transport.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.RequestURI() {
		case "/charts/index.yaml?sig=abc":
			fmt.Fprintf(w, `{"entries": {"db": [{"description": "\ud83d\ude80", "version": "1.0.0", "urls": ["db.tgz"], "digest": %q}]}}`, digest(packed))
		case "/charts/db.tgz?sig=abc":
			w.Header().Set("Content-Encoding", "gzip")
			fmt.Fprint(w, packed)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	revision := render(t, server.URL+"/charts?sig=abc", sources.Options{Helm: sources.HelmOptions{Chart: "db"}})
	wantFields(t, object(t, revision, "ConfigMap"), map[string]any{"data.a": "b"})
}

func TestAKustomizationsNamespaceReachesAChartsObjectsThatHaveNone(t *testing.T) {
	revision := render(t, files{
		"kustomization.yaml":        "namespace: shop\nhelmCharts: [{name: c}]",
		"charts/c/Chart.yaml":       chartFile("c", "1.0.0"),
		"charts/c/templates/a.yaml": configMap("a") + "  annotations: {ticket: }\n---\n{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: own}}",
	}.write(t), sources.Options{})
	wantFields(t, object(t, revision, "ConfigMap"), map[string]any{"metadata.namespace": "shop", "metadata.annotations.ticket": ""})
	wantFields(t, object(t, revision, "Secret"), map[string]any{"metadata.namespace": "own"})
}
