package health_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/redact"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

const assessors = "../../examples/assessors/"

func statuses(objects []plan.ObjectHealth) string {
	var words []string
	for _, object := range objects {
		words = append(words, object.Status)
	}
	return strings.Join(words, " ")
}

func judgeDump(t *testing.T, dump string, args ...string) []plan.ObjectHealth {
	t.Helper()
	return healthIn(t, clitest.Command{Stdin: dump}.Run(t, append([]string{"health", "-f", "-", "-o", "json"}, args...)...))
}

func TestADumpIsJudgedByWhatItHolds(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	u.Apply(t, workload("Deployment", "image-pull-error", "", ""), "-n", u.name)
	u.awaitHealth("deployments.apps/app", "Progressing", "cannot pull image")

	for kinds, format := range map[string]string{"deploy,rs,pods": "yaml", "deploy,pods": "json"} {
		if err := checkStatus(judgeDump(t, u.kubectl("get", kinds, "-o", format))[0], "Progressing", "cannot pull image"); err != nil {
			t.Errorf("%s: %v", kinds, err)
		}
	}
	alone := u.kubectl("get", "deploy/app", "-o", "yaml")
	twice := judgeDump(t, alone+"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n"+alone)
	if statuses(twice) != "Progressing Healthy Progressing" {
		t.Fatalf("got %+v", twice)
	}
	wantText(t, twice[0].Message, "not checked: its pods (not in the dump)")
}

func TestASecretValueIsNotQuotedFromAPod(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	const image = "hunter2/image-pull-error"
	u.Apply(t, workload("Deployment", image, "", ""), "-n", u.name)
	u.kubectl("annotate", "deployment/app", redact.PathsAnnotation+`=["spec.template.spec.containers[0].image"]`)
	u.awaitHealth("deployment/app", "Progressing", "cannot pull image "+redact.Marker)
	if output := wantExit(t, clitest.Run(t, u.Kubeconfig, "health", "deployment/app", "-n", u.name, "--watch", "--timeout", "1s"), 5); strings.Contains(output, "hunter2") {
		t.Error(output)
	}
}

func TestOneObjectDoesNotQuoteTheSecretThatIsAnother(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2}}"
	widget := "widget." + u.group() + "/app"
	check := func(what, output string) {
		t.Helper()
		if strings.Contains(output, "hunter2") || !strings.Contains(unwrapLines(output), "tried "+redact.Marker) {
			t.Errorf("%s: %s", what, output)
		}
	}
	report := func(ready, message string) {
		u.setStatus(widget, `{"conditions":[{"type":"Ready","status":"`+ready+`","reason":"Exists","message":"`+message+`"}]}`)
	}

	sync := u.start(u.source(secret, u.crd("Widget", "Namespaced", true, ""), u.custom("Widget", "")))
	awaitOutput(t, sync, "has not reported a status")
	watch := clitest.Start(t, u.Kubeconfig, "health", "--name", u.name, "--watch")
	awaitOutput(t, watch, "has not reported a status")
	report("False", "tried hunter2")
	awaitOutput(t, sync, "tried")
	awaitOutput(t, watch, "tried")
	report("True", "tried hunter2, and got in")
	check("sync", wantExit(t, sync.Wait(), 0))
	check("--watch", wantExit(t, watch.Wait(), 0))
	check("--name", wantExit(t, clitest.Run(t, u.Kubeconfig, "health", "--name", u.name), 0))
	check("-f", judgeDump(t, u.kubectl("get", widget, "secret/login", "-o", "yaml"))[0].Message)
}

func TestRegoAssessors(t *testing.T) {
	t.Parallel()
	judge := func(args ...string) []plan.ObjectHealth {
		return healthIn(t, clitest.Run(t, "", append([]string{"health", "-o", "json", "-f", assessors + "backups.yaml"}, args...)...))
	}
	if got := judge(); statuses(got) != "Unknown Unknown Unknown Progressing" {
		t.Errorf("without them: %+v", got)
	}
	if got := judge("--policy", assessors+"rego"); statuses(got) != "Healthy Progressing Degraded Healthy" {
		t.Errorf("with them: %+v", got)
	}

	broken := clitest.Files(t, map[string]string{"broken.rego": `package gitopsctl.health.broken

kinds := [{"group": "example.com", "kind": "*"}]

result := {"status": "Healthy"} if to_number(input.object.metadata.name) > 0
`})
	objects := judge("--policy", broken)
	if len(objects) != 4 {
		t.Fatalf("want four objects, got %+v", objects)
	}
	for _, object := range objects {
		if err := checkStatus(object, "Unknown", "assessor health.broken failed"); err != nil {
			t.Error(err)
		}
	}
}

func TestAUnitIsReadAKindAtATime(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	var manifests []string
	for _, name := range strings.Fields("a b c d") {
		manifests = append(manifests, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: "+name+"}}")
	}
	u.sync(0, manifests...)
	u.kubectl("delete", "serviceaccount/c")

	proxy := u.Proxy(t)
	got := healthIn(t, clitest.Run(t, proxy.Kubeconfig, "health", "--name", u.name, "-o", "json"))
	if statuses(got) != "Healthy Healthy Missing Healthy" {
		t.Errorf("got %+v", got)
	}
	var reads []string
	for _, request := range proxy.Requests() {
		if request.Resource == "serviceaccounts" {
			reads = append(reads, request.Verb+" "+request.Name)
		}
	}
	if !slices.Equal(reads, []string{"list ", "get c"}) || len(proxy.Writes()) > 0 {
		t.Errorf("requests: %v", proxy.Requests())
	}
}

func TestWatch(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	watch := func(args ...string) *clitest.Process {
		return clitest.Start(t, u.Kubeconfig, append([]string{"health", "deployment/app", "--watch", "-n", u.name}, args...)...)
	}
	if got := healthIn(t, watch("--timeout", "1s", "-o", "json").Wait()); statuses(got) != "Missing" {
		t.Errorf("at its timeout: %+v", got)
	}

	run, interrupted := watch(), watch()
	awaitOutput(t, run, "does not exist")
	awaitOutput(t, interrupted, "does not exist")
	interrupted.Signal(os.Interrupt)
	wantExit(t, interrupted.Wait(), 5)

	u.Apply(t, workload("Deployment", "crash-loop", "", ""), "-n", u.name)
	awaitOutput(t, run, "keeps crashing")
	u.Apply(t, workload("Deployment", "v2", "", ""), "-n", u.name)
	wantText(t, wantExit(t, run.Wait(), 0), "Healthy Deployment "+u.name+"/app")
}

func TestMistakesAreExplained(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	files := clitest.Files(t, map[string]string{"empty.yaml": "", "bad.yaml": "kind: Pod\n  name: [\n"})
	for args, want := range map[string]string{
		"":                             "give one of",
		"pod/a --name b":               "give one of",
		"web":                          "KIND/NAME",
		"pod/":                         "KIND/NAME",
		"deploymint/web":               `no kind "deploymint"`,
		"--name nothing":               "gitops-system/nothing",
		"pod/a -o yaml":                "give text or json",
		"pod/a --timeout 1s":           "--watch",
		"-f - --watch":                 "does not change",
		"-f " + files + "/absent.yaml": "absent.yaml",
		"-f " + files + "/empty.yaml":  "empty.yaml",
		"-f " + files + "/bad.yaml":    "bad.yaml",
	} {
		wantText(t, wantExit(t, clitest.Run(t, u.Kubeconfig, append([]string{"health"}, strings.Fields(args)...)...), 1), want)
	}
}
