package tree

import (
	"fmt"
	"maps"
	"strings"
)

// Each function returns one YAML document, so that they can be joined with +. Further fields are in flow style.

func object(apiVersion, kind, metadata string, fields ...string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {%s}, %s}\n", apiVersion, kind, metadata, strings.Join(fields, ", "))
}

func spec(fields ...string) string { return "spec: {" + strings.Join(fields, ", ") + "}" }

const ownSource = "sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}"

// kustomization is read from the repository itself, unless a field gives a sourceRef.
func kustomization(name, path string, fields ...string) string {
	if !strings.Contains(strings.Join(fields, ""), "sourceRef") {
		fields = append(fields, ownSource)
	}
	if !strings.Contains(strings.Join(fields, ""), "prune:") {
		fields = append(fields, "prune: true")
	}
	return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "namespace: flux-system, name: "+name, spec(append(fields, "interval: 10m", "path: "+path)...))
}

const ownChart = "chart: {spec: {chart: ./chart, " + ownSource + "}}"

func helmRelease(name string, fields ...string) string {
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "namespace: flux-system, name: "+name, spec(append(fields, "interval: 10m")...))
}

func fluxSource(kind, name string, fields ...string) string {
	return object("source.toolkit.fluxcd.io/v1", kind, "namespace: flux-system, name: "+name, spec(fields...))
}

// application is synced to Argo CD's own cluster, unless a field gives a destination.
func application(name string, fields ...string) string {
	if !strings.Contains(strings.Join(fields, ""), "destination") {
		fields = append(fields, "destination: {server: 'https://kubernetes.default.svc', namespace: shop}")
	}
	return object("argoproj.io/v1alpha1", "Application", "namespace: argocd, name: "+name, spec(append(fields, "project: default")...))
}

func argoSource(path string, fields ...string) string {
	return fmt.Sprintf("source: {repoURL: %q, path: %s, %s}", ownURL, path, strings.Join(fields, ", "))
}

func configMap(name, data string) string {
	return object("v1", "ConfigMap", "namespace: flux-system, name: "+name, "data: {"+data+"}")
}

func claim(name, size string) string {
	return object("v1", "PersistentVolumeClaim", "namespace: default, name: "+name, spec("accessModes: [ReadWriteOnce]", "resources: {requests: {storage: "+size+"}}"))
}

func deployment(name, selector, image string) string {
	return object("apps/v1", "Deployment", "namespace: default, name: "+name, spec(
		"selector: {matchLabels: {app: "+selector+"}}",
		fmt.Sprintf("template: {metadata: {labels: {app: %s}}, spec: {containers: [{name: main, image: %q}]}}", selector, image)))
}

// withChart adds a chart in the folder chart. Its ConfigMap shows its values.
func withChart(version string, others files) files {
	all := files{
		"chart/Chart.yaml":  "apiVersion: v2\nname: shop\nversion: " + version + "\n",
		"chart/values.yaml": "tag: '1.0'\ngreeting: hello\nlimits: {cpu: 1, memory: 1Gi}\n",
		"chart/templates/all.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {helm.sh/chart: shop-{{ .Chart.Version }}}
data:
  greeting: {{ .Values.greeting | quote }}
  limits: {{ toJson .Values.limits | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {helm.sh/chart: shop-{{ .Chart.Version }}}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: main, image: "registry.invalid/shop:{{ .Values.tag }}"}]}
`,
	}
	maps.Copy(all, others)
	return all
}
