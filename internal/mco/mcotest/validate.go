// Package mcotest checks OpenShift fixtures against OpenShift's own CRDs.
package mcotest

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

const corpusVariable = "GITOPSCTL_CORPUS"

// HasCorpus reports whether the CRDs are at hand.
func HasCorpus() bool { return os.Getenv(corpusVariable) != "" }

// CRDs returns the files of OpenShift's CRDs, or skips the test.
func CRDs(t *testing.T) []string {
	t.Helper()
	if !HasCorpus() {
		t.Skipf("needs OpenShift's CRDs: set %s to a folder with openshift-crds/ in it", corpusVariable)
	}
	files, err := filepath.Glob(filepath.Join(os.Getenv(corpusVariable), "openshift-crds", "*.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no CRDs in %s/openshift-crds", os.Getenv(corpusVariable))
	}
	return files
}

var validator struct {
	sync.Mutex
	client  dynamic.Interface
	plurals map[schema.GroupKind]string
	// verdicts are by the object's JSON, since tables repeat their fixtures.
	verdicts map[string]error
}

// Validate writes an object and its status to the package's shared sandbox, and
// deletes it again. A kind that has no CRD in the corpus passes.
func Validate(t *testing.T, object *unstructured.Unstructured) error {
	t.Helper()
	validator.Lock()
	defer validator.Unlock()
	if validator.client == nil {
		install(t)
	}
	kind := object.GroupVersionKind()
	plural, covered := validator.plurals[kind.GroupKind()]
	if !covered {
		return nil
	}
	key, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	verdict, known := validator.verdicts[string(key)]
	if !known {
		verdict = write(t, validator.client.Resource(kind.GroupVersion().WithResource(plural)), object)
		validator.verdicts[string(key)] = verdict
	}
	return verdict
}

func install(t *testing.T) {
	t.Helper()
	files := CRDs(t)
	sandbox := sandboxtest.Shared(t)
	validator.plurals, validator.verdicts = map[schema.GroupKind]string{}, map[string]error{}
	for _, file := range files {
		var crd apiextensionsv1.CustomResourceDefinition
		data, err := os.ReadFile(file)
		if err == nil {
			err = yaml.Unmarshal(data, &crd)
		}
		if err != nil {
			t.Fatal(err)
		}
		validator.plurals[schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] = crd.Spec.Names.Plural
	}
	sandbox.Kubectl(t, "apply", "--server-side", "--force-conflicts", "-f", filepath.Dir(files[0]))
	sandbox.Kubectl(t, "wait", "--for=condition=Established", "--timeout=2m", "crd", "--all")
	config := rest.CopyConfig(sandbox.Config)
	config.QPS = -1
	validator.client = dynamic.NewForConfigOrDie(config)
}

func write(t *testing.T, resource dynamic.ResourceInterface, object *unstructured.Unstructured) error {
	created, err := resource.Create(t.Context(), object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	if err != nil {
		return err
	}
	if status, has := object.Object["status"]; has {
		created.Object["status"] = status
		_, err = resource.UpdateStatus(t.Context(), created, metav1.UpdateOptions{FieldValidation: metav1.FieldValidationStrict})
	}
	if err := resource.Delete(t.Context(), object.GetName(), metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	return err
}
