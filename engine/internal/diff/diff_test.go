package diff

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	var object map[string]any
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestFields(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"{a: 1}", "{a: 1}", ""},
		{"{a: {b.c: 1}}", "{a: {b.c: 2}}", `a["b.c"] 1 2`},
		{"{}", "{a: {b: 1, c: false}}", "a.b <nil> 1; a.c <nil> false"},
		{"{a: {}}", "{}", "a map[] <nil>"},
		{"{a: [p, q]}", "{a: [o, p, q]}", "a[0] <nil> o"},
		{"{a: [p, q, r]}", "{a: [p, r]}", "a[1] q <nil>"},
		{"{a: [p, q]}", "{a: [q, p]}", "a[0] p <nil>; a[1] <nil> p"},
		{"{a: [{name: p, v: 1}]}", "{a: [{name: o}, {name: p, v: 2}]}", "a[0] <nil> map[name:o]; a[1].v 1 2"},
		{"{a: [{path: p, mode: 1}]}", "{a: [{path: p, mode: 2}]}", "a[0].mode 1 2"},
	} {
		var got []string
		for _, field := range Fields(parse(t, c.before), parse(t, c.after)) {
			got = append(got, fmt.Sprintf("%s %v %v", field.Path, field.Before, field.After))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s to %s gives %q, and should give %q", c.before, c.after, got, c.want)
		}
	}
}

func TestOverlay(t *testing.T) {
	for name, c := range map[string]struct{ live, desired, previous, want string }{
		"defaults stay":               {"{c: [{name: a, policy: Always}]}", "{c: [{name: b}, {name: a}]}", "{}", "{c: [{name: b}, {name: a, policy: Always}]}"},
		"what was applied goes":       {"{m: {ours: 1, theirs: 1}}", "{}", "{m: {ours: 1}}", "{m: {theirs: 1}}"},
		"empty values are not stored": {"{}", "{a: {}, b: [], c: '', d: null}", "{}", "{}"},
		"but an empty label is":       {"{labels: {a: b}}", "{labels: {role: ''}}", "{}", "{labels: {a: b, role: ''}}"},
		"equal quantities":            {"{limits: {cpu: 500m, memory: 1Gi}}", "{limits: {cpu: 0.5, memory: 2Gi}}", "{}", "{limits: {cpu: 500m, memory: 2Gi}}"},
		"tolerations are replaced":    {"{tolerations: [{key: a, effect: e}]}", "{tolerations: [{key: a}]}", "{}", "{tolerations: [{key: a}]}"},
	} {
		if got := Overlay(parse(t, c.live), parse(t, c.desired), parse(t, c.previous)); !reflect.DeepEqual(got, parse(t, c.want)) {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}
