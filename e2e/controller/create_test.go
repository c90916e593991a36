package controller_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

// The GitSync starts in the default shard, which another test uses, so this runs alone.
func TestCreateFromFluxKeepsTheSettings(t *testing.T) {
	w := newWorld(t)
	commit := w.commit(map[string]string{"apps/a.yaml": strings.Replace(configMap("a", "${region}-${tier}-${key}"), "$NS", "replaced", 1)})
	w.Kubectl(t, "create", "rolebinding", "deployer", "-n", w.ns, "--clusterrole=edit", "--serviceaccount", w.ns+":default")
	w.Kubectl(t, "create", "configmap", "vars", "-n", w.ns, "--from-literal=region=south", "--from-literal=tier=gold")
	w.Kubectl(t, "create", "secret", "generic", "vars", "-n", w.ns, "--from-literal=key=hunter2")
	flux := fmt.Sprintf(`
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: fleet, namespace: %[1]s}
spec: {url: %[2]q, ref: {branch: main}, interval: 1s}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: %[1]s}
spec:
  sourceRef: {kind: GitRepository, name: fleet}
  path: ./apps
  prune: false
  serviceAccountName: default
  targetNamespace: %[1]s
  postBuild:
    substitute: {region: north}
    substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: vars}, {kind: Secret, name: none, optional: true}]
`, w.ns, w.git.URL)
	offline := clitest.Command{Stdin: flux}.Run(t, "create", "--from", "-", "--export")
	clitest.WantIn(t, offline.Stdout, "kind: GitSync", "prune: false")
	if result := (clitest.Command{Kubeconfig: w.Kubeconfig, Stdin: flux}).Run(t, "create", "--from", "-"); result.Code != 0 {
		t.Fatal(result)
	}
	w.startController()
	u := unit{w, w.ns, "apps"}
	u.patch(`{"metadata":{"labels":{"gitopsctl.io/shard":"` + w.ns + `"}},"spec":{"approval":"Always"}}`)
	held := u.await("Held")
	if strings.Contains(held.raw, "hunter2") {
		t.Errorf("the status shows a Secret's value: %s", held.raw)
	}
	u.patch(`{"spec":{"approval":"WhenHeld"}}`)
	u.awaitSynced(commit)
	w.wantValue("a", "north-gold-hunter2")

	w.Kubectl(t, "patch", "configmap", "vars", "-n", w.ns, "-p", `{"data":{"tier":"silver"}}`)
	w.awaitValue("a", "north-silver-hunter2")
	w.repo.Remove(t, "apps/a.yaml")
	u.awaitSynced(w.commit(map[string]string{"apps/b.yaml": configMap("b", "1")}))
	w.wantValue("a", "north-silver-hunter2")
}

func TestHelmValuesAndDecryption(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	encrypted, err := os.ReadFile("../../examples/sops/overlays/prod/pull-secret.enc.yaml")
	w.check(err)
	commit := w.commit(map[string]string{
		"chart/Chart.yaml":         "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"chart/values.yaml":        "a: default\nb: default\nc: default\n",
		"chart/prod.yaml":          "a: file\nb: file\nc: file\n",
		"chart/templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  value: {{ .Values.a }}-{{ .Values.b }}-{{ .Values.c }}\n",
		"sealed/a.yaml":            string(encrypted),
	})
	w.Kubectl(t, "create", "secret", "generic", w.ns, "-n", system, "--from-literal=values.yaml={b: secret, c: secret}")
	w.Kubectl(t, "create", "secret", "generic", w.ns+"-age", "-n", system, "--from-file=../../examples/sops/example.agekey")
	chart, sealed := w.create("chart", "--path", "chart", "--target-namespace", w.ns), w.create("sealed", "--path", "sealed", "--target-namespace", w.ns)
	chart.patch(`{"spec":{"helm":{"releaseName":"shop","valuesFiles":["prod.yaml"],"valuesFrom":[{"kind":"Secret","name":"` + w.ns + `"}],"values":{"c":"inline"}}}}`)
	w.startController()
	chart.awaitSynced(commit)
	w.wantValue("shop", "file-secret-inline")

	sealed.await("Failed", "encrypted")
	sealed.patch(`{"spec":{"decryption":{"secretRef":{"name":"` + w.ns + `-age"}}}}`)
	sealed.awaitSynced(commit)
	clitest.WantIn(t, w.Kubectl(t, "get", "secret", "pull-secret", "-n", w.ns, "-o", `go-template={{index .data ".dockerconfigjson" | base64decode}}`), `"auths"`)
}

func TestCommandsRefuseBadInput(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	u := w.create("app")
	for message, args := range map[string][]string{
		"give a NAME and --url":      {"create", "a"},
		"reads no local path":        {"create", "a", "--url", "./infra"},
		"must hold no credentials":   {"create", "a", "--url", "https://me:token@127.0.0.1:1/a.git"},
		"WhenHeld or Always":         {"create", "a", "--url", w.git.URL, "--approval", "never"},
		"already exists":             {"create", u.name, "--url", w.git.URL},
		"leave out --url":            {"create", "--from", "a.yaml", "--url", w.git.URL},
		"there is no GitSync":        {"suspend", "none"},
		"no plan that is held":       {"approve", u.name, "0123", "--reason", "why not"},
		"is not a shard's name":      {"install", "--shard", "East Coast"},
		"need --policy-url":          {"controller", "--policy-ref", "main"},
		"is not in namespace others": {"status", u.String(), "-n", "others"},
	} {
		w.refused(w.Kubeconfig, message, args...)
	}
}
