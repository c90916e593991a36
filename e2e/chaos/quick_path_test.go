//go:build linux

package chaos

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

// A tampering is a merge patch for one resource, or for any. NAME and ROUND in it are replaced.
type tampering struct {
	resource, patch string
	// drifts says that the plan must show a change, whatever the full dry run says.
	drifts bool
}

const (
	deleteIt   = "delete"
	recreateIt = "recreate"
)

var tamperings = []tampering{
	{"", deleteIt, true},
	{"", recreateIt, false},
	{"", `{"metadata": {"annotations": {"version": "tampered"}}}`, true},
	{"", `{"metadata": {"annotations": {"version": null}}}`, true},
	{"", `{"metadata": {"annotations": {"foreign": "ROUND"}}}`, false},
	{"", `{"metadata": {"labels": {"foreign": "ROUND"}}}`, false},
	{"", `{"metadata": {"labels": {"gitopsctl.io/name": null}}}`, true},
	{"", `{"metadata": {"managedFields": [{}]}}`, false},
	{"configmaps", `{"data": {"NAME": "tampered"}}`, true},
	{"configmaps", `{"data": {"extra": "ROUND"}}`, false},
	{"secrets", `{"data": {"NAME": "dGFtcGVyZWQ="}}`, true},
	{"secrets", `{"data": null}`, true},
	{"serviceaccounts", `{"imagePullSecrets": [{"name": "other"}]}`, true},
	{"deployments", `{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "tampered"}]}}}}`, true},
	{"deployments", `{"spec": {"template": {"spec": {"tolerations": [{"key": "ROUND", "operator": "Exists"}]}}}}`, true},
	{"deployments", `{"spec": {"revisionHistoryLimit": 3}}`, false},
}

// TestQuickPathMissesNoDrift tampers with live objects at random. A plan, which
// skips the dry run of an object that looks unchanged, must equal one that skips none.
func TestQuickPathMissesNoDrift(t *testing.T) {
	c := sandboxtest.Shared(t)
	name, proxy := c.Namespace(t), c.Proxy(t)
	rev := revision{namespace: name, objects: map[key]object{}}
	for i := range 24 {
		rev.objects[key{[]string{"configmaps", "secrets", "serviceaccounts", "deployments"}[i%4], fmt.Sprint("object-", i)}] = object{version: "v1"}
	}
	source := clitest.Files(t, map[string]string{"all.yaml": rev.yaml()})
	planAndCount := func() (_ plan.Plan, dryRuns int) {
		proxy.Reset()
		p := planOf(t, proxy.Kubeconfig, source, name)
		return p, len(slices.DeleteFunc(proxy.Requests(), func(r sandbox.Request) bool { return !r.DryRun }))
	}

	for seed := *firstSeed; seed < *firstSeed+max(1, *runs/3); seed++ {
		if result := clitest.Run(t, c.Kubeconfig, "sync", source, "--name", name); result.Code != 0 {
			t.Fatalf("seed %d: %s", seed, result)
		}
		done := tamper(t, c, rev, seed)
		quick, quickDryRuns := planAndCount()
		// A new webhook configuration could change any object, so nothing may be skipped after one.
		_, err := c.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(t.Context(),
			&admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{GenerateName: "empty-"}}, metav1.CreateOptions{})
		must(t, err)
		full, fullDryRuns := planAndCount()

		if fullDryRuns < len(rev.objects) || quickDryRuns >= fullDryRuns {
			t.Fatalf("seed %d: %d and %d dry runs for %d objects are not a quick path and a full one", seed, quickDryRuns, fullDryRuns, len(rev.objects))
		}
		if !reflect.DeepEqual(summary(quick), summary(full)) {
			t.Errorf("seed %d, after %v:\nquick: %v\nfull:  %v", seed, done, summary(quick), summary(full))
		}
		for k, tampering := range done {
			if tampering.drifts && !slices.ContainsFunc(quick.Changes, func(c plan.Change) bool { return c.Object.Name == k.name }) {
				t.Errorf("seed %d: %s on %v was missed", seed, tampering.patch, k)
			}
		}
	}
}

func summary(p plan.Plan) []string {
	lines := []string{string(p.Verdict)}
	for _, c := range p.Changes {
		lines = append(lines, fmt.Sprint(c.Step, c.Action, c.Object, c.ChangedPaths, c.UnknownPaths))
	}
	return lines
}

// tamper does one thing each to half of the objects, as one of several field managers.
func tamper(t *testing.T, c *sandboxtest.Cluster, rev revision, seed int) map[key]tampering {
	random, client := rand.New(rand.NewPCG(uint64(seed), 0)), dynamic.NewForConfigOrDie(c.Config)
	done := map[key]tampering{}
	for _, k := range rev.keys() {
		if random.IntN(2) == 0 {
			continue
		}
		fitting := slices.DeleteFunc(slices.Clone(tamperings), func(t tampering) bool { return t.resource != "" && t.resource != k.resource })
		done[k] = fitting[random.IntN(len(fitting))]
		manager := []string{"kubectl-edit", "operator", "gitopsctl"}[random.IntN(3)]
		resource := schema.GroupVersionResource{Version: "v1", Resource: k.resource}
		if k.resource == "deployments" {
			resource.Group = "apps"
		}
		objects := client.Resource(resource).Namespace(rev.namespace)
		if patch := done[k].patch; patch != deleteIt && patch != recreateIt {
			patch = strings.NewReplacer("NAME", k.name, "ROUND", fmt.Sprint("round-", seed)).Replace(patch)
			_, err := objects.Patch(t.Context(), k.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: manager})
			must(t, err)
			continue
		}
		live, err := objects.Get(t.Context(), k.name, metav1.GetOptions{})
		must(t, err)
		must(t, objects.Delete(t.Context(), k.name, metav1.DeleteOptions{}))
		if done[k].patch == recreateIt { // as a restore from a backup does
			unstructured.RemoveNestedField(live.Object, "metadata", "resourceVersion")
			_, err = objects.Create(t.Context(), live, metav1.CreateOptions{FieldManager: manager})
			must(t, err)
		}
	}
	return done
}
