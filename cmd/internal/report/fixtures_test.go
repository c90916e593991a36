package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

var (
	testNow    = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	pullSecret = plan.Ref{Kind: "Secret", Namespace: "openshift-config", Name: "pull-secret"}
	web        = plan.Ref{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
)

func render(t *testing.T, format string, targets ...Target) string {
	t.Helper()
	var out strings.Builder
	if err := Targets(&out, targets, format, Style{Now: testNow}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func mustContain(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("missing %q in:\n%s", want, shorten(text, 6000))
		}
	}
}

func rebooting(pool string, nodes, atOnce int) []plan.NodeForecast {
	all := make([]plan.NodeForecast, nodes)
	for i := range all {
		all[i] = plan.NodeForecast{
			Name: fmt.Sprintf("%s-%d", pool, i+1), Pool: pool, Batch: i/atOnce + 1, Action: plan.NodeReboot,
			Causes:    []plan.Cause{{Object: pullSecret, Action: plan.NodeReboot}},
			MovedPods: []plan.Ref{{Kind: "Pod", Namespace: "shop", Name: fmt.Sprintf("web-%d", i)}},
		}
	}
	return all
}

// stuckPlan reboots three nodes, and gets stuck on the second.
func stuckPlan() *plan.Plan {
	return &plan.Plan{
		FormatVersion: 1, ID: "3f9a1c07be42", Revision: strings.Repeat("ab12", 10), Verdict: plan.Held, Unchanged: 12,
		Unit: plan.Unit{Namespace: "gitops-system", Name: "infra"}, SnapshotTime: testNow.Add(-3 * time.Hour),
		Changes: []plan.Change{
			{Object: web, Action: plan.Update, Step: 1, Origin: "shop/web.yaml:1", RestartedPods: 3, Diff: []plan.FieldDiff{
				{Path: "spec.template.spec.containers[0].image", Before: "shop/web:1.4", After: "shop/web:1.5"},
				{Path: "spec.template.spec.tolerations", Before: []any{map[string]any{"operator": "Exists"}}},
			}},
			{Object: plan.Ref{Kind: "ConfigMap", Namespace: "shop", Name: "flags"}, Action: plan.Create, Step: 1, Origin: "shop/flags.yaml:1", Diff: []plan.FieldDiff{
				{Path: "kind", After: "ConfigMap"},
				{Path: "metadata", After: map[string]any{"name": "flags", "namespace": "shop"}},
				{Path: "data", After: map[string]any{"checkout": "true"}},
			}},
			{Object: pullSecret, Action: plan.Update, Step: 2, Origin: "pull-secret.yaml:3", Stopped: true, Diff: []plan.FieldDiff{
				{Path: `data[".dockerconfigjson"]`, Before: "(secret)", After: "(secret, changed)"},
			}},
		},
		Forecast: plan.Forecast{
			Verdict: plan.ForecastBlocked, Nodes: rebooting("worker", 3, 1),
			Disruptions: []plan.Disruption{{Object: pullSecret, Action: plan.NodeReboot, Message: "OpenShift 4.6 reboots for any change"}},
			Blockers: []plan.Blocker{{Node: "worker-2", Fix: "run a second replica of shop/search", Chain: []string{
				"worker-2 cannot be drained", "pod shop/search-0 cannot be evicted", "budget shop/search allows no disruption",
			}}},
		},
		Findings: []plan.Finding{
			{Policy: "builtin.tolerations", Level: plan.Warn, Object: web, Origin: "shop/web.yaml:1", Message: "stays on a dead node"},
			{Policy: "builtin.disruption", Level: plan.Hold, Object: pullSecret, Origin: "pull-secret.yaml:3", Message: "reboots 3 nodes: OpenShift 4.6 reboots for any change"},
		},
	}
}

// largePlan has 1,000 nodes and as many changes as asked for.
func largePlan(workersAtOnce, changes int) *plan.Plan {
	p := stuckPlan()
	gpus := rebooting("gpu", 37, 2)
	for i := range gpus {
		gpus[i].Action = plan.NodeDrain
	}
	p.Forecast.Nodes = append(append(rebooting("master", 3, 1), gpus...), rebooting("worker", 960, workersAtOnce)...)
	p.Forecast.Blockers[0].Node, p.Forecast.Blockers[0].Chain[0] = "worker-412", "worker-412 cannot be drained"
	for i := len(p.Changes); i < changes; i++ {
		change := p.Changes[0]
		change.Object.Name = fmt.Sprintf("web-%d", i)
		p.Changes = append(p.Changes, change)
	}
	return p
}

// hostile is text that tries to break out of its quoting in each of the formats.
const hostile = "x</code></summary></details></pre></title><script>window.pwned=1</script><img src=x onerror=window.pwned=1>\" onfocus=\"window.pwned=1" +
	" ` `` ``` \n```\n# heading\n/merge\n::error::forged\n##[error]forged\r\n" +
	"[link](https://example.invalid) ![i](x) www.example.invalid @team #12 :tada: **bold** _em_ a|b \\| &amp; <!-- %0A {0} " +
	"\x1b[2J\x1b]0;title\a\u009b31m\u202eevil\x00\xff end"

// hostilePlan has hostile in every string that comes from a repository or a cluster.
func hostilePlan() *plan.Plan {
	ref := plan.Ref{Kind: hostile, Namespace: hostile, Name: hostile}
	list := []string{hostile, "::error::forged", "1. item", "- item"}
	return &plan.Plan{
		ID: "id", Revision: hostile, Base: hostile, Verdict: plan.Held, Notes: list,
		Changes: []plan.Change{{Object: ref, Action: plan.Update, Origin: hostile + ":4", Notes: list, UnknownPaths: []string{hostile + "?"}, Diff: []plan.FieldDiff{
			{Path: hostile, Before: "::error::forged\n```\n" + hostile, After: "::error::forged\n```\nchanged\n" + hostile},
			{Path: "added", After: map[string]any{hostile: []any{hostile}}},
		}}},
		Findings: []plan.Finding{{Policy: hostile, Level: plan.Hold, Object: ref, Message: hostile, Origin: "a,b:c\n%.yaml:4", Rule: hostile, Exception: hostile}},
		Forecast: plan.Forecast{
			Verdict: plan.ForecastBlocked, Unchecked: list, Notes: list,
			Nodes:       []plan.NodeForecast{{Name: hostile, Pool: hostile, Batch: 1, Action: plan.NodeReboot, Causes: []plan.Cause{{Object: ref}}, MovedPods: []plan.Ref{ref}}},
			Disruptions: []plan.Disruption{{Object: ref, Action: plan.NodeReboot, Message: hostile}},
			Blockers:    []plan.Blocker{{Node: hostile, Fix: hostile, Chain: list}},
			Outages:     []plan.Outage{{Object: ref, Message: hostile}},
			Stranded:    []plan.StrandedPod{{Node: hostile, Pod: ref, Message: hostile}},
		},
	}
}

func hostileTargets() []Target {
	return []Target{{Name: hostile, Plan: hostilePlan()}, {Name: hostile + "2", Err: fmt.Errorf("%s", hostile)}}
}
