package sync_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

const (
	anyTaint = "{key: everything, operator: Exists}"
	oneTaint = "{key: spot, operator: Exists}"
	entry    = "{type: object, required: [key], properties: {key: {type: string}, operator: {type: string}}}"
)

// tolerant is a kind with tolerations. make takes the field, ending in a comma, or nothing.
type tolerant struct {
	name, object, path, crd string
	make                    func(name, tolerations string) string
}

func tolerantKinds() []tolerant {
	custom := func(name, tolerations string) string { return widget(name, tolerations+" size: 1") }
	kinds := []tolerant{
		{"atomic custom list", widgets, "/spec", widgetCRD("size: {type: integer}, tolerations: {type: array, minItems: 1, items: " + entry + "}"), custom},
		{"custom map list", widgets, "/spec", widgetCRD("size: {type: integer}, tolerations: " +
			"{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [key], items: " + entry + "}"), custom},
		{"CronJob", "cronjob", "/spec/jobTemplate/spec/template/spec", "", func(name, tolerations string) string {
			return "apiVersion: batch/v1\nkind: CronJob\nmetadata: {name: " + name + "}\nspec: {schedule: '@yearly', jobTemplate: {spec: {template: {spec: {" +
				tolerations + " restartPolicy: Never, containers: [{name: main, image: app}]}}}}}"
		}},
	}
	for kind, spec := range map[string]string{"Deployment": "replicas: 0,", "StatefulSet": "replicas: 0,", "DaemonSet": ""} {
		kinds = append(kinds, tolerant{kind, kind, "/spec/template/spec", "", func(name, tolerations string) string {
			return workload(kind, name, spec, tolerations+" nodeSelector: {no-such: node},", "")
		}})
	}
	return kinds
}

// Each history is an object of its own, and one sync must put them all right.
func TestTolerationsAreReplacedInEveryHistory(t *testing.T) {
	t.Parallel()
	list := func(entries string) string { return "tolerations: [" + entries + "]," }
	histories := []struct{ name, ours, theirs, byHand, git, want string }{
		{name: "other-list", theirs: list(anyTaint), git: list(oneTaint), want: "spot"},
		{name: "omitted", theirs: list(anyTaint)},
		{name: "co-owned", ours: list(anyTaint), theirs: list(anyTaint)},
		{name: "by-hand", ours: list(oneTaint), byHand: `{"key": "everything", "operator": "Exists"}`},
		{name: "by-hand-kept", ours: list(oneTaint), byHand: `{"key": "everything", "operator": "Exists"}`, git: list(oneTaint), want: "spot"},
	}
	for _, kind := range tolerantKinds() {
		t.Run(kind.name, func(t *testing.T) {
			u := newUnit(t)
			if kind.crd != "" {
				u.installWidgets(kind.crd)
			}
			var first, theirs, second []string
			for _, h := range histories {
				first, second = append(first, kind.make(h.name, h.ours)), append(second, kind.make(h.name, h.git))
				if h.theirs != "" {
					theirs = append(theirs, kind.make(h.name, h.theirs))
				}
			}
			u.sync(first...)
			u.applyAs("old-applier", strings.Join(theirs, "\n---\n"))
			for _, h := range histories {
				if h.byHand != "" {
					u.kubectl("patch", kind.object+"/"+h.name, "--type=json", "-p", `[{"op": "add", "path": "`+kind.path+`/tolerations/-", "value": `+h.byHand+`}]`)
				}
			}
			before := strings.Fields(u.get(kind.object, ".items[*].metadata.generation"))

			u.set(second...)
			u.wantText(u.run(0, "plan", "--full"), "removes toleration {key: everything, operator: Exists}, written by old-applier", "written by kubectl-patch")
			u.run(0, "sync")
			for _, h := range histories {
				u.want(kind.object+"/"+h.name, strings.ReplaceAll(kind.path, "/", ".")+".tolerations[*].key", h.want)
			}
			wantOneWriteEach(t, len(histories), before, strings.Fields(u.get(kind.object, ".items[*].metadata.generation")))
			u.wantSettled()
		})
	}
}

// wantOneWriteEach checks that the generation of each of count objects went up by one.
func wantOneWriteEach(t *testing.T, count int, before, after []string) {
	t.Helper()
	if len(before) != count || len(after) != count {
		t.Fatalf("want %d generations, got %q and then %q", count, before, after)
	}
	for i := range after {
		if was, _ := strconv.Atoi(before[i]); after[i] != strconv.Itoa(was+1) {
			t.Errorf("a generation went from %d to %s", was, after[i])
		}
	}
}

func TestEmptyOrNullTolerationsClearTheList(t *testing.T) {
	u := newUnit(t)
	for _, name := range []string{"empty", "nulled"} {
		u.applyAs("old-applier", deployment(name, "replicas: 0,", "tolerations: ["+anyTaint+"],", ""))
	}
	u.sync(deployment("empty", "replicas: 0,", "tolerations: [],", ""), deployment("nulled", "replicas: 0,", "tolerations: null,", ""))
	u.want("deploy", ".items[*].spec.template.spec.tolerations", "")
	u.wantSettled()
}

func TestTolerationsCanBeKept(t *testing.T) {
	u := newUnit(t)
	u.applyAs("old-applier", deployment("web", "replicas: 0,", "tolerations: ["+oneTaint+"],", ""))
	u.sync(annotated(deployment("web", "replicas: 0,", "", ""), "gitopsctl.io/tolerations: keep"))
	u.want("deploy/web", ".spec.template.spec.tolerations[*].key", "spot")
}

func TestBarePodsTolerationIsReportedNotRemoved(t *testing.T) {
	u := newUnit(t)
	u.sync("apiVersion: v1\nkind: Pod\nmetadata: {name: bare}\nspec: {containers: [{name: main, image: app}]}")
	u.kubectl("patch", "pod/bare", "--type=json", "-p", `[{"op": "add", "path": "/spec/tolerations/-", "value": {"operator": "Exists"}}]`)
	u.wantText(u.run(0, "plan"), "{operator: Exists}, written by kubectl-patch, cannot be removed")
}

func TestIncidentOfTheTolerationThatCouldNotBeRemoved(t *testing.T) {
	u := newUnit(t)
	const example = "../../examples/incidents/2-tolerations"
	const tolerations = ".spec.template.spec.tolerations"
	u.kubectl("apply", "--server-side", "--field-manager=old-installer", "-f", example+"/before")
	u.kubectl("apply", "--server-side", "--force-conflicts", "-f", example+"/after")
	u.want("deploy/console-operator", tolerations, `[{"operator":"Exists"}]`)

	result := clitest.Run(t, u.kubeconfig, "plan", example+"/after", "--name", u.name, "-n", u.ns)
	u.wantText(result.Stdout, "removes toleration {operator: Exists}, written by old-installer")
	u.dir = example + "/after"
	u.run(0, "sync")
	u.want("deploy/console-operator", tolerations, "")
	u.want("deploy/dns-operator", tolerations+"[*].tolerationSeconds", "120 120")
}
