package policies_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/policies"
)

var _ engine.Gate = (*policies.Set)(nil)

// saturdayNoon is the time of every sample input.
var saturdayNoon = time.Date(2030, time.June, 1, 12, 0, 0, 0, time.UTC)

type files = map[string]string

func tree(name string, contents files) []policies.Location {
	if len(contents) == 0 {
		return nil
	}
	folder := fstest.MapFS{}
	for path, content := range contents {
		folder[path] = &fstest.MapFile{Data: []byte(content)}
	}
	return []policies.Location{{Name: name, FS: folder}}
}

func withPolicies(contents files) policies.Options {
	return policies.Options{Policies: tree("p", contents)}
}

func withGate(rules string) policies.Options {
	return withPolicies(files{"g.rego": "package gitopsctl.gates.g\n" + rules})
}

func withSettings(options policies.Options, settings string) policies.Options {
	options.Data = tree("d", files{"settings.yaml": "gitopsctl: {settings: {" + settings + "}}"})
	return options
}

func load(t testing.TB, options policies.Options) *policies.Set {
	t.Helper()
	set, err := policies.Load(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func manifest(apiVersion, kind, namespace, name string) plan.Manifest {
	return plan.Manifest{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"namespace": namespace, "name": name}}
}

var (
	web      = plan.Ref{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	settings = plan.Ref{Kind: "ConfigMap", Namespace: "shop", Name: "settings"}
)

// sample creates Deployment shop/web beside an unchanged ConfigMap.
func sample() *plan.Input {
	deployment := manifest("apps/v1", "Deployment", "shop", "web")
	return &plan.Input{
		Revision: "abc", Now: saturdayNoon,
		Objects: []plan.Manifest{deployment, manifest("v1", "ConfigMap", "shop", "settings")},
		Changes: []plan.InputChange{{Change: plan.Change{Object: web, Action: plan.Create, Step: 1}, After: deployment}},
	}
}

// wantFindings compares lines of the form "LEVEL POLICY [OBJECT] MESSAGE (EXCEPTION)".
func wantFindings(t *testing.T, set *policies.Set, input *plan.Input, want ...string) {
	t.Helper()
	findings, err := set.Check(t.Context(), input)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range findings {
		line := fmt.Sprintf("%s %s [%s] %s", f.Level, f.Policy, strings.TrimSpace(f.Object.String()), f.Message)
		if f.Exception != "" {
			line += " (" + f.Exception + ")"
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		t.Errorf("findings:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q:\n%v", part, err)
		}
	}
}
