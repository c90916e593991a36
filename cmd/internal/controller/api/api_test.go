package api

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"
)

func TestCopiesAreEqualAndShareNothing(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(value *any, _ randfill.Continue) { *value = "value" },
		func(raw *json.RawMessage, _ randfill.Continue) { *raw = json.RawMessage(`{"a":1}`) },
		func(fields *metav1.FieldsV1, _ randfill.Continue) { *fields = metav1.FieldsV1{} },
		func(at *time.Time, _ randfill.Continue) { *at = time.Unix(1e9, 0).UTC() },
	)
	for _, original := range []runtime.Object{&GitSyncList{}, &ApprovalList{}, &GitSync{}, &Approval{}} {
		filler.Fill(original)
		copied := original.DeepCopyObject()
		if !reflect.DeepEqual(original, copied) {
			t.Errorf("a copy of %T differs", original)
		}
		findShared(t, reflect.TypeOf(original).String(), reflect.ValueOf(original), reflect.ValueOf(copied))
	}
}

func findShared(t *testing.T, path string, a, b reflect.Value) {
	switch kind := a.Kind(); {
	case a.IsZero() || a.Type() == reflect.TypeFor[time.Time]():
	case kind == reflect.Struct:
		for i := range a.NumField() {
			findShared(t, path+"."+a.Type().Field(i).Name, a.Field(i), b.Field(i))
		}
	case kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Map:
	case a.Pointer() == b.Pointer():
		t.Errorf("%s is shared", path)
	case kind == reflect.Pointer:
		findShared(t, path, a.Elem(), b.Elem())
	case kind == reflect.Slice:
		findShared(t, path+"[0]", a.Index(0), b.Index(0))
	}
}

type openAPI struct {
	Properties map[string]openAPI
	Items      *openAPI
}

// A field that the schema lacks would be dropped by the API server, with no error.
func TestTheSchemasHaveTheFieldsOfTheTypes(t *testing.T) {
	for file, object := range map[string]any{"crd-gitsync.yaml": GitSync{}, "crd-approval.yaml": Approval{}} {
		text, err := os.ReadFile("../install/manifests/" + file)
		if err != nil {
			t.Fatal(err)
		}
		var crd struct {
			Spec struct {
				Versions []struct {
					Schema struct{ OpenAPIV3Schema openAPI }
				}
			}
		}
		if err := yaml.Unmarshal(text, &crd); err != nil {
			t.Fatal(err)
		}
		compareSchema(t, file, reflect.TypeOf(object), crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
	}
}

func compareSchema(t *testing.T, path string, goType reflect.Type, schema openAPI) {
	switch {
	case goType.Kind() == reflect.Pointer:
		compareSchema(t, path, goType.Elem(), schema)
	case schema.Items != nil:
		compareSchema(t, path, goType.Elem(), *schema.Items)
	case schema.Properties != nil:
		fields := jsonFields(goType)
		if got, want := slices.Sorted(maps.Keys(schema.Properties)), slices.Sorted(maps.Keys(fields)); !slices.Equal(got, want) {
			t.Errorf("%s: the schema has %v, and the type %v", path, got, want)
			return
		}
		for name, field := range fields {
			compareSchema(t, path+"."+name, field, schema.Properties[name])
		}
	}
}

func jsonFields(goType reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range goType.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == "" {
			maps.Copy(fields, jsonFields(field.Type))
		} else {
			fields[name] = field.Type
		}
	}
	return fields
}

// The sample is what clusters have stored. Each of its fields must always decode.
func TestStoredObjectsStillDecode(t *testing.T) {
	for file, object := range map[string]any{"gitsync-v1alpha1.yaml": &GitSync{}, "approval-v1alpha1.yaml": &Approval{}} {
		text, err := os.ReadFile("testdata/" + file)
		if err != nil {
			t.Fatal(err)
		}
		if err := yaml.UnmarshalStrict(text, object); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestWithoutCredentials(t *testing.T) {
	for url, want := range map[string]string{
		"https://me:p@ss@example.com/a@b":      "https://example.com/a@b",
		"https://token@example.com/a":          "https://example.com/a",
		"ssh://git:secret@example.com/a":       "ssh://example.com/a",
		"ssh://git@example.com:22/a":           "",
		"git@example.com:a.git":                "",
		"https://org@dev.azure.com/org/_git/a": "",
	} {
		if got, had := WithoutCredentials(url); had != (want != "") || got != cmp.Or(want, url) {
			t.Errorf("%s gave %s, %v", url, got, had)
		}
	}
}
