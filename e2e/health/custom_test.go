package health_test

import (
	"fmt"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

func TestACustomResourceAwaitsAStatusForItsOwnSpec(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	crd, widget := u.crd("Widget", "Namespaced", true, ""), "widget."+u.group()+"/app"
	const ready = `{"conditions":[{"type":"Ready","status":"True","observedGeneration":%d}]}`

	run := u.start(u.source(crd, u.custom("Widget", "size: 1")))
	awaitOutput(t, run, "has not reported a status")
	u.setStatus(widget, fmt.Sprintf(ready, 1))
	wantExit(t, run.Wait(), 0)

	run = u.start(u.source(crd, u.custom("Widget", "size: 2")))
	awaitOutput(t, run, "has not yet acted on generation 2")
	u.setStatus(widget, fmt.Sprintf(ready, 2))
	wantExit(t, run.Wait(), 0)

	u.setStatus(widget, `{"conditions":[{"type":"Ready","status":"False","reason":"DiskFailed","message":"the disk broke"}]}`)
	u.wantHealth(widget, "Degraded", "the disk broke")
}

func TestManyCRDsInstallTogetherAndANameConflictFailsAtOnce(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	var crds []string
	for i := range 12 {
		crds = append(crds, u.crd(fmt.Sprint("Gadget", i), "Namespaced", false, fmt.Sprintf("shortNames: [g%d]", i)))
	}
	u.sync(0, crds...)
	wantText(t, u.sync(5, append(crds, u.crd("Rival", "Namespaced", false, "shortNames: [g0]"))...), `"g0" is already in use`)
	u.sync(0, append(crds, u.crd("Rival", "Namespaced", false, "shortNames: [rv]"))...)
}

func TestAClusterScopedObjectWithANamespaceIsFound(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	wantExit(t, u.start(clitest.Files(t, map[string]string{
		"kustomization.yaml": "namespace: " + u.name + "\nresources: [app.yaml]\n",
		"app.yaml":           "---\n" + u.crd("Zone", "Cluster", false, "") + "\n---\n" + u.custom("Zone", ""),
	})).Wait(), 0)
	objects := u.health("--name", u.name)
	if len(objects) != 2 {
		t.Fatalf("got %+v", objects)
	}
	for _, object := range objects {
		if object.Status != "Healthy" || object.Object.Namespace != "" {
			t.Errorf("got %+v", object)
		}
	}
}

func TestASyncWaitsAsARegoAssessorSays(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	policy := clitest.Files(t, map[string]string{"signed.rego": `package gitopsctl.health.signed

kinds := [{"group": "", "kind": "ServiceAccount"}]

result := {"status": "Progressing", "message": "nobody has signed it off"} if not input.object.metadata.labels.signed
`})
	run := u.start(u.source("{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}", later), "--policy", policy)
	awaitOutput(t, run, "nobody has signed it off")
	if u.exists("configmap/later") {
		t.Error("the next wave started")
	}
	u.kubectl("label", "serviceaccount/app", "signed=yes")
	wantExit(t, run.Wait(), 0)
}
