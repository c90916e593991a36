package redact

import (
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"testing"

	"sigs.k8s.io/yaml"
)

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	var object map[string]any
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestPair(t *testing.T) {
	const secret, marked = "apiVersion: v1, kind: Secret, ", `metadata: {annotations: {gitopsctl.io/secret-paths: '["env[0].value"]'}}, `
	for name, c := range map[string]struct{ before, after, wantBefore, wantAfter string }{
		"a Secret": {
			secret + "data: {same: a, turns: b}", secret + "data: {same: a, turns: c, new: d}",
			secret + "data: {same: (secret), turns: (secret)}", secret + "data: {same: (secret), turns: '(secret, changed)', new: (secret)}",
		},
		"kubectl's copy": {
			secret + "metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: all}}", "",
			secret + "metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: (secret)}}", "",
		},
		"marked on one side, in a list that has moved": {
			marked + "env: [{value: a}]", "env: [{value: a}, {value: b}], plain: c",
			marked + "env: [{value: (secret)}]", "env: [{value: (secret)}, {value: (secret)}], plain: c",
		},
		"another kind called Secret": {"apiVersion: x.io/v1, kind: Secret, data: {a: b}", "", "apiVersion: x.io/v1, kind: Secret, data: {a: b}", ""},
	} {
		before, after := Pair(parse(t, "{"+c.before+"}"), parse(t, "{"+c.after+"}"))
		if !reflect.DeepEqual(before, parse(t, "{"+c.wantBefore+"}")) || !reflect.DeepEqual(after, parse(t, "{"+c.wantAfter+"}")) {
			t.Errorf("%s: got %v and %v", name, before, after)
		}
	}
}

func TestScrubber(t *testing.T) {
	var scrubber Scrubber
	scrubber.AddObject(parse(t, `{apiVersion: v1, kind: Secret, data: {a: cGFzc153b3Jk}, stringData: {b: "two\nlines", c: pass, d: "on"}}`))
	for text, want := range map[string]string{
		"raw pass^word, encoded cGFzc153b3Jk": "raw (secret), encoded (secret)",
		"https://u:pass%5Eword@host":          "https://u:(secret)@host",
		"folded to two lines":                 "folded to (secret)",
		`value "two\nlines" on it`:            `value "(secret)" on it`,
	} {
		if got := scrubber.Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if err := scrubber.Error(fmt.Errorf("pass^word: %w", fs.ErrExist)); !errors.Is(err, fs.ErrExist) || err.Error() != "(secret): file already exists" {
		t.Errorf("got %v", err)
	}
}
