package sources_test

import (
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/sources"
)

// renders checks that a render either fails or gives whole objects.
func renders(t *testing.T, f files, options sources.Options) {
	for _, content := range f {
		if strings.HasPrefix(content, "-> ") {
			t.Skip("that would be a link")
		}
	}
	revision, err := tryRender(t, f.write(t), options)
	if err != nil {
		return
	}
	for _, object := range revision.Objects {
		m := object.Manifest.DeepCopy() // panics on a value that is not JSON
		if m.GetKind() == "" || m.GetAPIVersion() == "" || m.GetName()+m.GetGenerateName() == "" || object.Origin.File == "" {
			t.Errorf("%s is not a whole object", asJSON(object))
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(deployment + "---\n" + configMap("${a:1:2}") + "data: {b: '${s/x/y}'}")
	f.Add("{apiVersion: v1, kind: ServiceAccountList, items: [{metadata: {name: a, uid: u}, secrets: [1]}]}")
	for _, name := range []string{"age.yaml", "age.json", "types.yaml", "everything.yaml", "two-groups.yaml"} {
		f.Add(fixture(f, name))
	}
	options := withKeys(f, "test.agekey")
	options.Variables, options.SecretVariables = map[string]string{"a": "text"}, map[string]string{"s": "x"}
	f.Fuzz(func(t *testing.T, manifest string) {
		renders(t, files{"m.yaml": manifest}, options)
	})
}

// The kustomizations are fixed, since one that the fuzzer wrote could name any host.
func FuzzKustomizeInput(f *testing.F) {
	for _, name := range []string{"merge.yaml", "app.env", "token.txt", "values.yaml", "age.json"} {
		f.Add(fixture(f, name))
	}
	options := withKeys(f, "test.agekey")
	f.Fuzz(func(t *testing.T, input string) {
		inputs := files{"input": input, "m.yaml": configMap("settings")}
		renders(t, ksops("resources: [m.yaml]", "files: [input]", inputs), options)
		for _, use := range []string{"patches: [{path: input}]", "secretGenerator: [{name: a, files: [a.json=input, a.yaml=input]}]", "secretGenerator: [{name: a, envs: [input]}]"} {
			inputs["kustomization.yaml"] = "resources: [m.yaml]\n" + use
			renders(t, inputs, options)
		}
	})
}
