package decode

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	kjson "sigs.k8s.io/json"
	kubectlyaml "sigs.k8s.io/yaml"
)

func mustRead(t *testing.T, dialect Dialect, text string) []Document {
	t.Helper()
	documents, err := dialect.Documents([]byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return documents
}

func TestValuesAreThoseOfKubectl(t *testing.T) {
	texts := []string{
		"base: &base {a: 1, b: 2}\nover: {<<: *base, b: 3}",
		"base: &base {a: 1, b: 2}\nunder: {b: 3, <<: *base}",
		"a: &a {k: 1}\nb: &b {k: 2, j: 2}\nboth: {<<: [*a, *b]}",
		"on: 1\n8080: 2\n'yes': 3", "text: |\n  one\n  ---\n  two\n", "same: 1\nsame: 1",
	}
	for _, scalar := range strings.Split(`yes|No|on|OFF|y|n|"yes"|!!str yes|!!bool yes|true|~|null||0744|0o17|0x1F|1_000|089|1e3|1.0|1.5|-0|+12|.5|`+
		`9223372036854775807|1:30|2024-01-02|2024-01-02T03:04:05Z|1.2.3|=|!!binary aGk=|!custom text|!!float 1|"é\t"`, "|") {
		texts = append(texts, "value: "+scalar)
	}
	for _, text := range texts {
		data, err := kubectlyaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		var want any
		if err := kjson.UnmarshalCaseSensitivePreserveInts(data, &want); err != nil {
			t.Fatal(err)
		}
		if got := mustRead(t, Kubectl, text)[0].Value; !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %#v, and kubectl %#v", text, got, want)
		}
	}
}

func TestDialects(t *testing.T) {
	for _, c := range []struct {
		dialect    Dialect
		text, want string
	}{
		{Helm, "a: 1\na: yes", `{"a":true}`},
		{Kustomize, "on: yes\nmode: 0744", `{"mode":484,"on":"yes"}`},
		{Kustomize, "metadata: {annotations: {version: 1.10}}", `{"metadata":{"annotations":{"version":"1.10"}}}`},
	} {
		if got, _ := json.Marshal(mustRead(t, c.dialect, c.text)[0].Value); string(got) != c.want {
			t.Errorf("%q gives %s, want %s", c.text, got, c.want)
		}
	}
}

func TestEveryWayOfSavingGivesTheSameDocuments(t *testing.T) {
	encodings := []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	for _, text := range []string{"a: |\n  é\n  😀\n--- # note\nb: 2\n", "{\n\t\"a\": \"é😀\"\n}\n{\"b\": 2}\n"} {
		want := mustRead(t, Kubectl, text)
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			for _, e := range encodings {
				saved, _ := e.NewEncoder().String(strings.ReplaceAll(text, "\n", lineEnd))
				if got := mustRead(t, Kubectl, saved); len(got) != 2 || !reflect.DeepEqual(got, want) {
					t.Errorf("%v with %q gives %v, want %v", e, lineEnd, got, want)
				}
			}
		}
	}
}

func TestLines(t *testing.T) {
	for text, want := range map[string][]int{
		"# only a comment\n---\n\n# about a\na: 1\n---\n---\nnull\n--- # note\nb: 1\n...\n": {5, 10},
		"a: 1\n\uFEFF---\nb: 1": {1, 3},
		"kind: List\nitems:\n- a: 1\n- null\n- kind: RoleList\n  items: [{b: 1}]":                  {3, 5},
		"kind: ConfigMapList\nitems:\n---\nkind: IPAllowList\nspec: {}":                            {4},
		"\n{\"a\": 1}\n\n{\"b\": 1}":                                                               {2, 4},
		"{\"x\": {\"items\": []},\n\"items\": [\n{\"a\": 1},\n\n{\"b\": 1}],\n\"kind\": \"List\"}": {3, 5},
		"[\n{\"a\": 1},\n{\"b\": 1}]":                                                              {2, 3},
		"{a: 1}\n---\n{\"b\": 1}":                                                                  {1, 3},
	} {
		var got []int
		for _, document := range Flatten(mustRead(t, Kubectl, text)) {
			got = append(got, document.Line)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q has documents at %v, want %v", text, got, want)
		}
	}
}

const laughs = `a: &a [x,x,x,x,x,x,x,x,x]
b: &b [*a,*a,*a,*a,*a,*a,*a,*a,*a]
c: &c [*b,*b,*b,*b,*b,*b,*b,*b,*b]
d: &d [*c,*c,*c,*c,*c,*c,*c,*c,*c]
e: &e [*d,*d,*d,*d,*d,*d,*d,*d,*d]
f: &f [*e,*e,*e,*e,*e,*e,*e,*e,*e]
g: &g [*f,*f,*f,*f,*f,*f,*f,*f,*f]
`

var faults = []struct {
	text    string
	line    int
	message string
}{
	{"a:\n  b: 1\n  c: 2\n d: hunter2\n", 4, "indentation"},
	{"a: 1\n---\nb:\n  - 1\n  c: hunter2\n", 5, "indentation"},
	{"a:\n  b: 1\n\tc: hunter2\n", 3, "tabs"},
	{"a: 1\nb: hunter2: x\n", 2, "quote"},
	{"a: 1\nb: \"hunter2\nc: 1\n", 2, "not closed"},
	{"a: 1\nb: [hunter2\nc: 1\n", 2, "expected ','"},
	{"a: 1\nb: *hunter2\n", 2, "alias"},
	{"a: 1\nb: !!int hunter2\n", 2, "not a !!int"},
	{"a: 1\nb: {{ hunter2 }}\n", 2, "template"},
	{"a: 1\nb: hunter2\x1b\n", 2, "control characters"},
	{"a: 1\nb: hunter2\xe9\n", 2, "UTF-8"},
	{"a: 1\nb: .inf\n", 2, "quotes"},
	{"a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: hunter2\n>>>>>>> x\n", 2, "merge conflict"},
	{"metadata: {name: a}\nmetadata: {name: hunter2}\n", 2, `"---"`},
	{"{\n\"a\": 1\n\"b\": \"hunter2\"}", 3, "invalid JSON"},
	{"{\n\"a\": \"hunter2\",\n", 2, "ends too soon"},
	{`{"a": 1, "a": "hunter2"}`, 1, "duplicate"},
	{"a: 1\nb:\u00a0hunter2\nc: 1\n", 2, "no-break space"},
	{"```yaml\na: hunter2\n```\n", 1, "Markdown"},
	{"// note\n{\"a\": \"hunter2\"}", 1, "// comments"},
	{laughs, 6, "limit of 16 MiB"},
	{"a: &a [*a]", 1, "limit of 200"},
	{"a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), 1, "limit of 200"},
	{strings.Repeat("[", 300) + strings.Repeat("]", 300), 1, "limit of 200"},
	{strings.Repeat("[", 20000), 1, "limit of 200"},
}

func TestFaultsGiveTheLineAndNoValue(t *testing.T) {
	for _, c := range faults {
		_, err := Documents([]byte(c.text))
		fault, ok := errors.AsType[*Error](err)
		if !ok || fault.Line != c.line || !strings.Contains(fault.Message, c.message) || strings.Contains(fault.Message, "hunter2") {
			t.Errorf("%.60q: got %v, want line %d and %q", c.text, err, c.line, c.message)
		}
	}
}

// What is accepted must be JSON, and must read back from JSON as it was.
func FuzzDocuments(f *testing.F) {
	for _, c := range faults {
		f.Add([]byte(c.text[:min(len(c.text), 150)]))
	}
	f.Add([]byte("kind: RoleList\nitems:\n- &a {b: 0744}\n- <<: *a\n---\n[1.5, yes]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		documents, err := Documents(data)
		if _, ok := errors.AsType[*Error](err); err != nil && !ok {
			t.Fatalf("the error is a %T", err)
		}
		for _, document := range Flatten(documents) {
			encoded, err := json.Marshal([]any{document.Value})
			if err != nil || document.Line < 1 {
				t.Fatalf("line %d: %v", document.Line, err)
			}
			again, err := Documents(encoded)
			if err == nil && !reflect.DeepEqual(again[0].Value, []any{document.Value}) {
				t.Fatalf("%#v reads back as %#v", document.Value, again[0].Value)
			}
		}
	})
}
