// Package health_test checks health through the binary, against a real control plane.
package health_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// unit is a namespace, and a unit of the same name that syncs into it.
type unit struct {
	*sandboxtest.Cluster
	t    *testing.T
	name string
}

func newUnit(t *testing.T) unit {
	t.Helper()
	c := sandboxtest.Shared(t)
	return unit{Cluster: c, t: t, name: c.Namespace(t)}
}

func (u unit) source(manifests ...string) string {
	return clitest.Files(u.t, map[string]string{"app.yaml": strings.Join(manifests, "\n---\n")})
}

func (u unit) start(source string, args ...string) *clitest.Process {
	return clitest.Start(u.t, u.Kubeconfig, append([]string{"sync", source, "--name", u.name, "-n", u.name}, args...)...)
}

// sync fails the test unless the run ends with the given code, and returns all that it printed.
func (u unit) sync(code int, manifests ...string) string {
	u.t.Helper()
	return wantExit(u.t, u.start(u.source(manifests...)).Wait(), code)
}

func (u unit) kubectl(args ...string) string {
	u.t.Helper()
	return u.Kubectl(u.t, append(args, "-n", u.name)...)
}

func (u unit) exists(object string) bool {
	u.t.Helper()
	return u.kubectl("get", object, "--ignore-not-found", "-o", "name") != ""
}

func (u unit) health(args ...string) []plan.ObjectHealth {
	u.t.Helper()
	return healthIn(u.t, clitest.Run(u.t, u.Kubeconfig, append([]string{"health", "-o", "json", "-n", u.name}, args...)...))
}

func (u unit) awaitHealth(object, status, message string) {
	u.t.Helper()
	sandboxtest.Eventually(u.t, object+" to be "+status, func() error { return checkStatus(u.health(object)[0], status, message) })
}

func (u unit) wantHealth(object, status, message string) {
	u.t.Helper()
	if err := checkStatus(u.health(object)[0], status, message); err != nil {
		u.t.Fatal(err)
	}
}

func checkStatus(got plan.ObjectHealth, status, message string) error {
	if got.Status != status || !strings.Contains(got.Message, message) {
		return fmt.Errorf("got %+v, want %s with %q", got, status, message)
	}
	return nil
}

// healthIn decodes a run of "health -o json", and checks its exit code against what it printed.
func healthIn(t *testing.T, run clitest.Result) []plan.ObjectHealth {
	t.Helper()
	objects := clitest.JSON[[]plan.ObjectHealth](t, run)
	code := 0
	for _, object := range objects {
		if object.Status != "Healthy" && object.Status != "Suspended" {
			code = 5
		}
	}
	wantExit(t, run, code)
	return objects
}

func wantExit(t *testing.T, run clitest.Result, code int) string {
	t.Helper()
	return clitest.Want(t, run, code).Output()
}

// unwrapLines undoes the wrapping of lines.
func unwrapLines(output string) string { return strings.Join(strings.Fields(output), " ") }

func wantText(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(unwrapLines(output), text) {
			t.Errorf("no %q in:\n%s", text, output)
		}
	}
}

// awaitOutput waits until a run says something, and fails if it is no longer running by then.
func awaitOutput(t *testing.T, process *clitest.Process, text string) {
	t.Helper()
	sandboxtest.Eventually(t, text, func() error {
		select {
		case <-process.Done():
			t.Fatalf("ended while %q was awaited: %s", text, process.Wait())
		default:
		}
		if output := process.Output(); !strings.Contains(unwrapLines(output), text) {
			return fmt.Errorf("so far:\n%s", output)
		}
		return nil
	})
}

// workload is a Deployment, DaemonSet or StatefulSet named app. In the sandbox, the image's name decides how its pods fare.
func workload(kind, image, spec, podSpec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: app}, spec: {selector: {matchLabels: {app: app}},
  template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, image: %s, %s}], %s}}, %s}}`, kind, image, probe, podSpec, spec)
}

// probe saves a rollout the time that a pod with no probe has to stay up.
const probe = "readinessProbe: {tcpSocket: {port: 80}}"

func unprobedWorkload(kind, image string) string {
	return strings.Replace(workload(kind, image, "", ""), probe, "", 1)
}

func job(image, spec string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: app}, spec: {
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: %s}]}}, %s}}`, image, spec)
}

// later is applied only once everything beside it is healthy.
const later = `{apiVersion: v1, kind: ConfigMap, metadata: {name: later, annotations: {argocd.argoproj.io/sync-wave: "1"}}}`

// crd defines a kind in a group of the unit's own, with a status subresource or without.
func (u unit) crd(kind, scope string, status bool, names string) string {
	subresources := map[bool]string{true: "status: {}"}[status]
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.%[2]s}, spec: {
  group: %[2]s, scope: %[3]s, names: {kind: %[4]s, plural: %[1]ss, %[6]s}, versions: [{name: v1, served: true, storage: true,
  subresources: {%[5]s}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		strings.ToLower(kind), u.group(), scope, kind, subresources, names)
}

func (u unit) group() string { return u.name + ".example.com" }

func (u unit) custom(kind, spec string) string {
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: app}, spec: {%s}}", u.group(), kind, spec)
}

func (u unit) setStatus(object, status string) {
	u.t.Helper()
	u.kubectl("patch", object, "--subresource", "status", "--type", "merge", "-p", `{"status":`+status+`}`)
}
