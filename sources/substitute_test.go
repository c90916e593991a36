package sources_test

import (
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/sources"
)

func TestSubstitutionForms(t *testing.T) {
	variables := map[string]string{"v": "production", "yes": "yes", "mode": "0744", "n": "3", "yaml": "a\nb: {c", "quote": `"`}
	for template, want := range map[string]string{
		"${v}": "production", "${unset:=eu}": "eu", "${v:3}": "duction", "${v:0:4}": "prod", "${v/duction/d}": "prod",
		"$v": "$v", "$${v}": "${v}", "${yes}": "yes", "${mode}": "0744", "${n}": "3", "${yaml}": "ab: {c", "${quote}${n}${quote}": "3",
	} {
		dir := files{"a.yaml": configMap("a") + "data:\n  key: " + template}.write(t)
		wantFields(t, render(t, dir, sources.Options{Variables: variables}).Objects[0], map[string]any{"data.key": want})
	}
}

func TestSubstitutedValuesTakeTheTypeOfTheirField(t *testing.T) {
	revision := render(t, files{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web-${n}
  labels:
    ${word}: ${n}
spec:
  replicas: ${n}
  paused: ${flag}
  template:
    spec:
      containers:
      - env:
        - value: ${flag}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: "${n}"}
spec: {count: "${n}", enabled: "${flag}", answer: "${word}", version: "${version}"}
`}.write(t), sources.Options{Variables: map[string]string{"n": "3", "flag": "true", "word": "yes", "version": "1.10"}})
	wantFields(t, object(t, revision, "Deployment"), map[string]any{
		"metadata.name": "web-3", "metadata.labels.yes": "3", "spec.replicas": 3, "spec.paused": true, containerPath + ".env[0].value": "true",
	})
	wantFields(t, object(t, revision, "Widget"), map[string]any{
		"metadata.name": "3", "spec.count": 3, "spec.enabled": true, "spec.answer": "yes", "spec.version": "1.10",
	})
}

func TestWhenNothingIsSubstituted(t *testing.T) {
	const script = "data: {script: 'echo ${HOME} hunter2'}\n"
	options := sources.Options{Variables: map[string]string{"other": "x"}}
	dir := files{"a.yaml": configMap("a") + script}.write(t)
	kept := map[string]any{"data.script": "echo ${HOME} hunter2"}
	wantFields(t, render(t, dir, defaults).Objects[0], kept)
	optedOut := files{"a.yaml": configMap("a") + "  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}\n" + script}
	wantFields(t, render(t, optedOut.write(t), options).Objects[0], kept)

	if text := wantError(t, dir, options, "a.yaml:1", "data.script uses the variable HOME, which is not set"); strings.Contains(text, "hunter2") {
		t.Errorf("the error quotes the value: %s", text)
	}
	wantError(t, dir, sources.Options{Variables: map[string]string{"a-b": ""}}, `"a-b"`)
}

func TestSecretVariablesAreFollowed(t *testing.T) {
	dir := files{"a.yaml": configMap("a") + "data: {url: 'https://${token}@host', part: '${token:0:2}', same: info, open: '${level}'}"}.write(t)
	revision := render(t, dir, sources.Options{
		Variables: map[string]string{"level": "warn"}, SecretVariables: map[string]string{"token": "info", "level": "overridden"},
	})
	wantFields(t, revision.Objects[0], map[string]any{"data.url": "https://info@host", "data.open": "warn"})
	wantList(t, "secret paths", revision.Objects[0].SecretPaths, "data.part", "data.url")
}
