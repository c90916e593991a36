package hazard

import (
	"slices"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

func update(group, kind, path string, before, after any) plan.Change {
	return plan.Change{Object: plan.Ref{Group: group, Kind: kind}, Action: plan.Update, Diff: []plan.FieldDiff{{Path: path, Before: before, After: after}}}
}

func TestImmutableFields(t *testing.T) {
	for name, c := range map[string]struct {
		change plan.Change
		before plan.Manifest
		want   []string
	}{
		"a selector":                     {change: update("apps", "Deployment", "spec.selector.matchLabels.app", "a", "b"), want: []string{"spec.selector"}},
		"the selector of a Service":      {change: update("", "Service", "spec.selector.app", "a", "b")},
		"a kind of another group":        {change: update("example.com", "Deployment", "spec.selector", "a", "b")},
		"a field with a longer name":     {change: update("", "Service", "spec.clusterIPs", "a", "b")},
		"a default that is spelt out":    {change: update("", "Secret", "type", nil, "Opaque")},
		"a default that is replaced":     {change: update("", "Secret", "type", nil, "kubernetes.io/tls"), want: []string{"type"}},
		"data":                           {change: update("", "ConfigMap", "data.a", "a", "b")},
		"data that is marked immutable":  {change: update("", "ConfigMap", "data.a", "a", "b"), before: plan.Manifest{"immutable": true}, want: []string{"data"}},
		"a label on an immutable object": {change: update("", "ConfigMap", "metadata.labels.a", "a", "b"), before: plan.Manifest{"immutable": true}},
	} {
		if got := ImmutableFields(plan.InputChange{Change: c.change, Before: c.before}); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSmallerVolumes(t *testing.T) {
	const request = "spec.resources.requests.storage"
	for _, c := range []struct {
		kind, path    string
		before, after any
		want          int
	}{
		{"PersistentVolumeClaim", request, "10Gi", "5Gi", 1},
		{"PersistentVolumeClaim", request, "1Gi", "1G", 1},
		{"PersistentVolumeClaim", request, "1Gi", "1024Mi", 0},
		{"PersistentVolumeClaim", request, "5Gi", "10Gi", 0},
		{"PersistentVolumeClaim", request, "5Gi", "(secret)", 0},
		{"Cluster", "spec.storage.size", "20Gi", "10Gi", 1},
		{"Deployment", "spec.template.spec.containers[0].resources.requests.memory", "2Gi", "1Gi", 0},
		{"Queue", "spec.capacity", "500", "100", 0},
		{"LimitRange", "spec.limits[0].max.storage", "10Gi", "5Gi", 0},
	} {
		if got := SmallerVolumes(update("", c.kind, c.path, c.before, c.after)); len(got) != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
