package sync_test

import (
	"fmt"
	"strings"
)

func configMap(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {%s}", name, data)
}

func configMaps(n int) []string {
	var all []string
	for i := range n {
		all = append(all, configMap(fmt.Sprint("c", i), "a: b"))
	}
	return all
}

func namespace(name string) string {
	return "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + name + "}"
}

func webService(spec string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {%s}", spec)
}

// deployment takes further fields for its spec, pod and container, each ending in a comma.
func deployment(name, spec, pod, container string) string {
	return workload("Deployment", name, spec, pod, container)
}

func workload(kind, name, spec, pod, container string) string {
	if !strings.Contains(container, "image:") {
		container += " image: app,"
	}
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata: {name: %s}
spec: {%s selector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}}, spec: {%[4]s containers: [{%[5]s name: main}]}}}`,
		kind, name, spec, pod, container)
}

func job(name, spec, image string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: %s}
spec: {%s backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: main, image: %q}]}}}`, name, spec, image)
}

// widgetCRD defines Widget.$NS.example.com, with the given properties in its spec.
func widgetCRD(properties string, versions ...string) string {
	if versions == nil {
		versions = []string{"v1"}
	}
	crd := `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:`
	for i, version := range versions {
		crd += fmt.Sprintf("\n  - {name: %s, served: true, storage: %v, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}",
			version, i == 0, properties)
	}
	return crd
}

const widgets = "widgets.$NS.example.com"

func widget(name, spec string) string {
	return fmt.Sprintf("apiVersion: $NS.example.com/v1\nkind: Widget\nmetadata: {name: %s, namespace: $NS}\nspec: {%s}", name, spec)
}

func (u *unit) installWidgets(crd string) {
	u.t.Helper()
	u.applyAs("operator", crd)
	u.kubectl("wait", "--for=condition=Established", "crd/"+widgets)
	u.await("discovery has the kind", func() bool {
		return strings.Contains(u.kubectl("api-resources", "--api-group=$NS.example.com"), "Widget")
	})
}

// with adds fields to a manifest's metadata.
func with(manifest, metadata string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {"+metadata+", ", 1)
}

func annotated(manifest, annotations string) string {
	return with(manifest, "annotations: {"+annotations+"}")
}
