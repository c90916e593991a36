package drain_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/drain"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// The helpers write objects as flow-style YAML documents, all in namespace shop.

var now = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

// node has 4 cpus unless it says otherwise.
type node struct{ name, zone, cpu, labels, spec, status string }

func (n node) String() string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: %q, labels: {kubernetes.io/hostname: %[1]q, zone: %s, %s}}, spec: {%s},"+
		" status: {allocatable: {cpu: %q, memory: 8Gi, pods: '110'}, %s}}\n", n.name, cmp.Or(n.zone, "z1"), n.labels, n.spec, cmp.Or(n.cpu, "4"), n.status)
}

func nodes(names string) (text string) {
	for name := range strings.FieldsSeq(names) {
		text += node{name: name}.String()
	}
	return text
}

// app is a workload with a pod on each node named in on; "-" is no node.
// A suffix such as ":crash" picks a status from podStatuses.
type app struct {
	name, on string
	// kind is Deployment if empty, and Pod for bare pods.
	kind, cpu, image                string
	spec, container, meta, workload string
}

var podStatuses = map[string]string{
	"":        "phase: Running, conditions: [{type: Ready, status: 'True'}]",
	"done":    "phase: Succeeded",
	"pending": "phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]",
	"new":     "phase: Pending, containerStatuses: [{name: main, state: {waiting: {reason: ContainerCreating}}}]",
	"unready": "phase: Running",
	"crash":   "phase: Running, containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]",
	"pull":    "phase: Pending, containerStatuses: [{name: main, state: {waiting: {reason: ImagePullBackOff, message: Back-off pulling image}}}]",
	"typo":    "phase: Pending, containerStatuses: [{name: main, state: {waiting: {reason: ErrImagePull, message: manifest unknown}}}]",
	"denied":  "phase: Pending, containerStatuses: [{name: main, state: {waiting: {reason: ErrImagePull, message: 'unauthorized: bad token'}}}]",
}

func (a app) podSpec() string {
	return fmt.Sprintf("containers: [{name: main, image: %q, resources: {requests: {cpu: %q}}, %s}], %s",
		cmp.Or(a.image, "quay.io/shop/"+a.name+":1"), cmp.Or(a.cpu, "100m"), a.container, a.spec)
}

func (a app) controller() string {
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: %s, metadata: {namespace: shop, name: %s}, spec: {replicas: %d, template: {metadata: {labels: {app: %[2]s}}, spec: {%[4]s}}, %[5]s}}\n",
		cmp.Or(a.kind, "Deployment"), a.name, len(strings.Fields(a.on)), a.podSpec(), a.workload)
}

func (a app) pods() (text string) {
	owner := fmt.Sprintf("{apiVersion: apps/v1, kind: %s, name: %s, controller: true}", a.kind, a.name)
	switch a.kind {
	case "":
		owner = fmt.Sprintf("{apiVersion: apps/v1, kind: ReplicaSet, name: %s-abc, controller: true}", a.name)
	case "Job":
		owner = strings.Replace(owner, "apps", "batch", 1)
	case "Pod":
		owner = ""
	}
	for i, place := range strings.Fields(a.on) {
		name, status, _ := strings.Cut(place, ":")
		text += fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: %[1]s-%[2]d, labels: {app: %[1]s, pod-template-hash: abc}, ownerReferences: [%[3]s], %[4]s},"+
			" spec: {nodeName: %[5]q, %[6]s}, status: {%[7]s}}\n", a.name, i, owner, a.meta, strings.Trim(name, "-"), strings.ReplaceAll(a.podSpec(), "ORDINAL", fmt.Sprint(i)), podStatuses[status])
	}
	return text
}

func (a app) String() string {
	if a.kind == "Pod" {
		return a.pods()
	}
	return a.controller() + a.pods()
}

func budget(name, spec string) string {
	if !strings.Contains(spec, "selector") {
		spec = fmt.Sprintf("selector: {matchLabels: {app: %s}}, %s", name, spec)
	}
	return fmt.Sprintf("---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: shop, name: %s}, spec: {%s}}\n", name, spec)
}

func object(text string) string { return "---\n{" + text + "}\n" }

func requiredTerm(kind, app, key string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {app: %s}}}]}}", kind, key, app)
}

func apart(app string) string { return requiredTerm("podAntiAffinity", app, "kubernetes.io/hostname") }

// turns reads "a b,c" as two batches, the second of two nodes.
func turns(operation drain.Operation, batches string) (all [][]drain.Turn) {
	for batch := range strings.FieldsSeq(batches) {
		var together []drain.Turn
		for name := range strings.SplitSeq(batch, ",") {
			together = append(together, drain.Turn{Node: name, Operation: operation})
		}
		all = append(all, together)
	}
	return all
}

func changeTo(document string) drain.Change {
	after := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(document), &after.Object); err != nil {
		panic(err)
	}
	return drain.Change{Object: plan.RefOf(after), After: after}
}

func deletionOf(document string) drain.Change { return drain.Change{Object: changeTo(document).Object} }

// noBudgets shows that a dump covers budgets, whether or not it has any.
const noBudgets = "---\n{apiVersion: policy/v1, kind: PodDisruptionBudgetList, items: []}\n"

func simulate(t *testing.T, dump string, scenario drain.Scenario) drain.Outcome {
	t.Helper()
	snapshot, err := cluster.ReadSnapshot(strings.NewReader(dump))
	if err != nil {
		t.Fatal(err)
	}
	scenario.Now = now
	return drain.Simulate(t.Context(), snapshot, scenario)
}

// A testCase is a cluster, a rollout and the expected outcome.
type testCase struct {
	name    string
	cluster []any
	// batches is a drain of node a if empty.
	batches    [][]drain.Turn
	earlier    []drain.Change
	credential *drain.Credential

	// want is the verdict and then, if there are blockers, the first one's reason and node.
	want string
	// says must each be in the outcome; one that starts with "!" must not.
	says []string
}

func dumpOf(parts []any) string {
	dump := noBudgets
	for _, part := range parts {
		dump += fmt.Sprint(part)
	}
	return dump
}

func runCases(t *testing.T, cases []testCase) {
	for _, s := range cases {
		t.Run(s.name, func(t *testing.T) {
			if s.batches == nil {
				s.batches = turns(drain.Drained, "a")
			}
			outcome := simulate(t, dumpOf(s.cluster), drain.Scenario{Batches: s.batches, Earlier: s.earlier, Credential: s.credential})
			got, text := string(outcome.Verdict), outcomeText(outcome)
			if len(outcome.Blockers) > 0 {
				got += fmt.Sprintf(" %s %s", outcome.Blockers[0].Reason, outcome.Blockers[0].Node)
			}
			if got != s.want {
				t.Errorf("got %q, want %q:\n%s", got, s.want, text)
			}
			for _, phrase := range s.says {
				if phrase, unwanted := strings.CutPrefix(phrase, "!"); strings.Contains(text, phrase) == unwanted {
					t.Errorf("%q is there: %t, want %t:\n%s", phrase, unwanted, !unwanted, text)
				}
			}
		})
	}
}

func outcomeText(outcome drain.Outcome) string {
	lines := slices.Concat(outcome.Unchecked, outcome.Notes)
	for _, b := range outcome.Blockers {
		lines = append(lines, b.Message, b.Fix)
	}
	for _, o := range outcome.Outages {
		lines = append(lines, o.Message)
	}
	for _, s := range outcome.Stranded {
		lines = append(lines, s.Message)
	}
	return strings.Join(append(lines, fmt.Sprint("moved ", outcome.Moved)), "\n")
}
