package versions

import (
	"fmt"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

func TestOfImages(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          []string
	}{
		{"{c: [{image: 'web:1'}, {image: 'db:1'}]}", "{c: [{image: 'db:1'}, {image: 'web:2'}]}", []string{"web: 1 to 2"}},
		{"{image: 'host:5000/web'}", "{image: 'host:5000/web:2'}", []string{"host:5000/web: latest to 2"}},
		{"{image: 'web:1@sha256:aa'}", "{image: 'web:1@sha256:bb'}", []string{"web: 1@sha256:aa to 1@sha256:bb"}},
		{"{image: {repository: web, tag: 1}}", "{image: {repository: web, tag: 2}}", []string{"web: 1 to 2"}},
		{"{image: 'old:1'}", "{image: 'new:1'}", []string{"new:  to 1", "old: 1 to "}},
		{"{image: a picture}", "{image: another picture}", nil},
		{"null", "{image: 'web:1'}", nil},
	} {
		var change plan.InputChange
		if err := yaml.Unmarshal(fmt.Appendf(nil, "{before: %s, after: %s}", c.before, c.after), &change); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, version := range OfImages([]plan.InputChange{change}) {
			got = append(got, fmt.Sprintf("%s: %s to %s", version.Name, version.Before, version.After))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s to %s: got %q, want %q", c.before, c.after, got, c.want)
		}
	}
}
