package drain_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/drain"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

func TestWhatIsLost(t *testing.T) {
	abc := nodes("a b c")
	api := object("apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.metrics}, spec: {service: {namespace: shop, name: api}}") +
		object("apiVersion: v1, kind: Service, metadata: {namespace: shop, name: api}, spec: {selector: {app: api}}")
	controller := strings.ReplaceAll(app{name: "sync", on: "a b"}.pods(), "app: sync", "app.kubernetes.io/name: gitopsctl")
	runCases(t, []testCase{
		{name: "a lone replica", cluster: []any{abc, app{name: "web", on: "a"}}, want: "at-risk", says: []string{"Deployment shop/web has no ready pod when a is drained: it has only one"}},
		{name: "a workload that was down already", cluster: []any{abc, app{name: "web", on: "a:crash"}}, want: "safe"},
		{name: "an API's backends, one at a time", cluster: []any{abc, api, app{name: "api", on: "a b"}}, batches: turns(drain.Rebooted, "a b"), want: "safe"},
		{
			name: "or at once", cluster: []any{abc, api, app{name: "api", on: "a b"}}, batches: turns(drain.Rebooted, "a,b"),
			want: "at-risk", says: []string{"APIService v1.metrics has no ready backend"},
		},
		{name: "even if a drain leaves them", cluster: []any{abc, api, app{name: "api", kind: "DaemonSet", on: "a b"}}, batches: turns(drain.Rebooted, "a,b"), want: "at-risk"},
		{
			name: "bare pods and emptyDir data", cluster: []any{abc, app{name: "debug", kind: "Pod", on: "a"}, app{name: "web", on: "a b", spec: "volumes: [{name: v, emptyDir: {}}]"}},
			want: "safe", says: []string{"nothing recreates them: shop/debug-0", "is lost: shop/web-0.", "moved map[a:[Pod shop/debug-0 Pod shop/web-0]]"},
		},
		{name: "our own controller", cluster: []any{abc, controller}, want: "safe", says: []string{"controller itself (Pod shop/sync-0) runs on a", "!sync-1"}},
	})
}

func TestTaintEviction(t *testing.T) {
	const all = "{operator: Exists}"
	limited := func(seconds int) string {
		return fmt.Sprintf("{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: %d}", seconds)
	}
	with := func(kind string, tolerations ...string) []any {
		return []any{nodes("a b"), budget("web", "minAvailable: 2"), app{name: "web", kind: kind, on: "a b", spec: "tolerations: [" + strings.Join(tolerations, ",") + "]"}}
	}
	lost := turns(drain.Lost, "a")
	tainted := [][]drain.Turn{{{Node: "a", Operation: drain.Tainted, Taints: []corev1.Taint{{Key: "x", Effect: corev1.TaintEffectNoExecute}}}}}
	runCases(t, []testCase{
		{name: "pods move when their time is up", cluster: with("", limited(300)), batches: lost, want: "safe", says: []string{"300 s after it is marked unreachable: shop/web-0"}},
		{name: "or never", cluster: with("", all), batches: lost, want: "at-risk", says: []string{"Pod shop/web-0 would stay on a", "tolerationSeconds: 120"}},
		{name: "only the first match counts", cluster: with("", all, limited(120)), batches: lost, want: "at-risk"},
		{name: "either way round", cluster: with("", limited(120), all), batches: lost, want: "safe", says: []string{"120 s after"}},
		{name: "a DaemonSet is meant to stay", cluster: with("DaemonSet", all), batches: lost, want: "safe"},
		{name: "a StatefulSet's pod is never replaced", cluster: with("StatefulSet", limited(300)), batches: lost, want: "at-risk", says: []string{"out-of-service"}},
		{name: "a new taint evicts at once", cluster: with("", limited(300)), batches: tainted, want: "safe", says: []string{"0 s after it is tainted: shop/web-0"}},
		{name: "unless it is tolerated", cluster: with("", all), batches: tainted, want: "safe", says: []string{"moved map[]"}},
	})
}

func TestUnknownIsNotSafe(t *testing.T) {
	web := app{name: "web", on: "a b"}.String()
	for missing, dump := range map[string]string{
		"Node objects":                web + noBudgets,
		"Pod objects":                 nodes("a b") + noBudgets,
		"PodDisruptionBudget objects": nodes("a b") + web,
		"no node a":                   nodes("b") + web + noBudgets,
		"Pod shop/web-0 is malformed": nodes("a b") + app{name: "web", on: "a", cpu: "lots"}.pods() + noBudgets,
	} {
		outcome := simulate(t, dump, drain.Scenario{Batches: turns(drain.Drained, "a")})
		if outcome.Verdict != plan.ForecastUnknown || !strings.Contains(outcomeText(outcome), missing) {
			t.Errorf("got %s, want unknown for %s: %s", outcome.Verdict, missing, outcomeText(outcome))
		}
	}
	if outcome := simulate(t, nodes("a b")+web, drain.Scenario{Batches: turns(drain.Lost, "a")}); outcome.Verdict != plan.ForecastSafe {
		t.Errorf("a loss needs no budgets, and got %s: %s", outcome.Verdict, outcomeText(outcome))
	}
}

// randomCluster returns objects, and the spec of each budget by name.
func randomCluster(random *rand.Rand) (parts []any, budgets map[string]string) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	parts, budgets = []any{nodes("a b c")}, map[string]string{}
	for _, name := range []string{"web", "db", "cache"} {
		a := app{name: name, kind: pick("", "", "StatefulSet", "Pod"), cpu: pick("500m", "1", "2"), spec: pick("", "", apart(name), "priority: 5")}
		for range 1 + random.IntN(3) {
			a.on += pick("a", "b", "c") + pick(" ", " ", " ", " ", ":crash ")
		}
		parts, budgets[name] = append(parts, a), pick("minAvailable: ", "maxUnavailable: ")+pick("0", "1", "1", "2", "50%")
	}
	return parts, budgets
}

var patchCommand = regexp.MustCompile(`patch pdb (\w+) -n shop --type merge -p '{"spec":{(.*?)}}'`)

func TestLooseningsWorkAndOutcomesRepeat(t *testing.T) {
	scenario := drain.Scenario{Batches: turns(drain.Rebooted, "a b c")}
	blocked := 0
	for seed := range uint64(150) {
		parts, budgets := randomCluster(rand.New(rand.NewPCG(seed, 0)))
		run := func() drain.Outcome {
			return simulate(t, dumpOf(parts)+budget("web", budgets["web"])+budget("db", budgets["db"])+budget("cache", budgets["cache"]), scenario)
		}
		outcome := run()
		if again := run(); !reflect.DeepEqual(outcome, again) {
			t.Fatalf("seed %d gave two outcomes:\n%s\n\n%s", seed, outcomeText(outcome), outcomeText(again))
		}
		for _, blocker := range outcome.Blockers {
			blocked++
			found := patchCommand.FindStringSubmatch(blocker.Fix)
			if found == nil {
				t.Fatalf("seed %d: no command in %q", seed, blocker.Fix)
			}
			name, patch := found[1], strings.ReplaceAll(found[2], `":`, `": `)
			if !strings.Contains(patch, "vailable") {
				patch += ", " + budgets[name]
			}
			budgets[name] = patch
		}
		if fixed := run(); len(fixed.Blockers) > 0 {
			t.Errorf("seed %d is still blocked after the fixes in\n%s\n\n%s", seed, outcomeText(outcome), outcomeText(fixed))
		}
	}
	if blocked < 100 {
		t.Errorf("only %d blockers came up", blocked)
	}
}
