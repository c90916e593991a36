package sources_test

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/gitopsctl/gitopsctl/sources"
)

var (
	utf16WithMark        = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	unsupportedEncodings = []encoding.Encoding{
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	}
)

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	data, err := e.NewEncoder().String(text)
	check(t, err)
	return data
}

func TestEachFileIsUTF16WithAMarkOrAnError(t *testing.T) {
	aChart := chart("web", "1.0.0", "  a: b")
	maps.Copy(aChart, files{"values.yaml": "a: 1\n", "templates/_helpers.tpl": "{{/* none */}}\n", "templates/b.yaml": configMap("b"), ".helmignore": "x\n"})
	for _, source := range []files{
		{"a.yaml": configMap("a"), "s.yaml": fixture(t, "age.yaml"), ".sourceignore": "b.yaml\n", "b.yaml": configMap("b")},
		{
			"kustomization.yaml": "resources: [m.yaml]\npatches: [{path: p.yaml}]\nsecretGenerator: [{name: db, envs: [app.env, plain.env], files: [token.txt, v.yaml]}]\n",
			"m.yaml":             configMap("a"), "p.yaml": configMap("a") + "data: {a: b}\n", "plain.env": "A=b\n",
			"app.env": fixture(t, "app.env"), "token.txt": fixture(t, "token.txt"), "v.yaml": fixture(t, "values.yaml"),
		},
		aChart,
	} {
		options := withKeys(t, "test.agekey")
		want := asJSON(render(t, source.write(t), options).Objects)
		for name, content := range source {
			savedAs := func(e encoding.Encoding) string {
				changed := maps.Clone(source)
				changed[name] = encoded(t, e, content)
				return changed.write(t)
			}
			if got := asJSON(render(t, savedAs(utf16WithMark), options).Objects); got != want {
				t.Errorf("with %s in UTF-16, got %s, want %s", name, got, want)
			}
			// An ignored file is not read.
			for i := 0; i < len(unsupportedEncodings) && name != "b.yaml"; i++ {
				wantError(t, savedAs(unsupportedEncodings[i]), options, name+": the text has zero bytes", "save it as UTF-8")
			}
		}
	}
}

func TestKeysAndCredentialsInAnotherEncodingAreErrors(t *testing.T) {
	dir := files{"s.yaml": fixture(t, "pgp.yaml")}.write(t)
	options := withKeys(t, "test.agekey")
	options.DecryptionKeys["key"] = []byte(encoded(t, utf16WithMark, fixture(t, "test.asc")))
	wantFields(t, render(t, dir, options).Objects[0], map[string]any{"stringData.password": password})
	for _, e := range unsupportedEncodings {
		options.DecryptionKeys["key"] = []byte(encoded(t, e, fixture(t, "test.asc")))
		wantError(t, dir, options, "the decryption key key: the text has zero bytes")
		credentials := map[string][]byte{"username": []byte("me"), "password": []byte(encoded(t, e, "hunter2"))}
		wantError(t, "http://127.0.0.1:1/a.git", sources.Options{Credentials: credentials}, "password: the text has zero bytes")
	}
}

func TestAnUnreadableListOfSubmodulesIsAnError(t *testing.T) {
	dir := files{"a.yaml": configMap("a"), ".gitmodules": "# caf\xe9\n[submodule \"apps\"]\npath = apps\n"}.write(t)
	check(t, os.Mkdir(filepath.Join(dir, "apps"), 0o755))
	wantError(t, dir, defaults, ".gitmodules:1: the text is not valid UTF-8")
}

func TestABlankUTF16FileBringsAWarning(t *testing.T) {
	wantParts(t, warnings(render(t, files{"a.yaml": encoded(t, utf16WithMark, "\r\n")}.write(t), defaults)), "a.yaml: the file is empty")
}
