package policies_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/policies"
)

const greeter = "# METADATA\n# title: Greets\npackage gitopsctl.gates.g\n\nwarn contains data.texts.greeting\n"

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errlist.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func at(path string) policies.Options {
	return policies.Options{Policies: []policies.Location{{Name: path}}}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	for name, save := range map[string]func(string) (string, error){
		"BOM":    func(text string) (string, error) { return "\uFEFF" + text, nil },
		"CRLF":   func(text string) (string, error) { return strings.ReplaceAll(text, "\n", "\r\n"), nil },
		"UTF-16": func(text string) (string, error) { return utf16.NewEncoder().String(text) },
	} {
		t.Run(name, func(t *testing.T) {
			policy, policyErr := save(greeter)
			data, dataErr := save("greeting: grüß dich\n")
			must(t, policyErr, dataErr)
			wantFindings(t, load(t, withPolicies(files{"g.rego": policy, "texts/data.yaml": data})), sample(), "warn gates.g [] grüß dich")
		})
	}
}

func TestTestsFixturesAndHiddenFilesAreNotLoaded(t *testing.T) {
	set := load(t, withPolicies(files{
		"g.rego": greeter, "texts/data.json": `{"greeting": "hi"}`,
		"g_test.rego": "broken", "fixture.yaml": "[", ".git/x.rego": "broken", "._g.rego": "broken",
	}))
	wantFindings(t, set, sample(), "warn gates.g [] hi")
}

func TestMountedConfigMap(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	must(t,
		os.MkdirAll(in("..2030/texts"), 0o755),
		os.WriteFile(in("..2030/g.rego"), []byte(greeter), 0o644),
		os.WriteFile(in("..2030/texts/data.yaml"), []byte("greeting: hi"), 0o644),
		os.Symlink("..2030", in("..data")), os.Symlink("..data/g.rego", in("g.rego")), os.Symlink("..data/texts", in("texts")))
	wantFindings(t, load(t, at(dir)), sample(), "warn gates.g [] hi")

	must(t, os.Symlink(".", in("loop")))
	_, err := policies.Load(t.Context(), at(dir))
	wantError(t, err, "link")
}

func bundle(t *testing.T, contents files) []byte {
	t.Helper()
	var packed bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	archive := tar.NewWriter(zipper)
	for name, content := range contents {
		must(t, err, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Typeflag: tar.TypeReg}))
		_, err = archive.Write([]byte(content))
	}
	must(t, err, archive.Close(), zipper.Close())
	return packed.Bytes()
}

func TestBundles(t *testing.T) {
	write := func(content []byte) policies.Options {
		path := filepath.Join(t.TempDir(), "bundle.tar.gz")
		must(t, os.WriteFile(path, content, 0o644))
		return at(path)
	}
	good := bundle(t, files{"/.manifest": "{}", "/g/g.rego": greeter, "./texts/data.json": `{"greeting": "hi"}`})
	wantFindings(t, load(t, write(good)), sample(), "warn gates.g [] hi")

	for want, content := range map[string][]byte{
		"not an OPA bundle": []byte(greeter),
		"damaged":           good[:len(good)-4],
		"holds no Rego":     bundle(t, files{"policy.wasm": ""}),
		"limited to 64 MiB": bundle(t, files{"data.json": strings.Repeat(" ", 64<<20+1)}),
	} {
		_, err := policies.Load(t.Context(), write(content))
		wantError(t, err, "bundle.tar.gz", want)
	}
}
