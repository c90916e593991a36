package sops_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

const planted = "Zq7xHunter2SeCrEtVal"

// Each seed passes a secret through a chain of template functions, under a guard. Stock Helm says what the chain gives.
func TestAPlantedSecretIsInNoOutput(t *testing.T) {
	t.Parallel()
	key, recipient := ageKey(t, "examples/sops/example.agekey")
	values := "enabled: true\nplain: " + planted + "\nencoded: WnE3eEh1bnRlcjJTZUNyRXRWYWw=\npem: |\n  -----BEGIN KEY-----\n  " + planted + "\n  -----END KEY-----\n"
	encrypted := stockSOPS(t, nil, "values.yaml", values, "--encrypt", "--age", recipient)
	flags := append(keyFlags(t, map[string]string{"a.agekey": key}), "--source-values", "secret.yaml", "-n", "default")

	starts := []string{".Values.plain", ".Values.encoded | b64dec", ".Values.pem"}
	functions := []string{"b64enc", "b32enc", "upper", "lower", "indent 4", "toJson", "sha256sum", "trunc 40", `printf "bob:%s"`, `replace "e" "3"`, "urlquery"}
	guards := []string{"true", ".Values.enabled", `hasPrefix "Zq" .Values.plain`}
	for seed := range 18 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		chain := starts[random.IntN(len(starts))]
		for range random.IntN(4) {
			chain += " | " + functions[random.IntN(len(functions))]
		}
		template := func(guard, last string) string {
			return fmt.Sprintf("{{ if %s }}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: {{ %s | %s }}\n{{ end }}", guard, chain, last)
		}
		files := map[string]string{"Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "secret.yaml": values, "templates/a.yaml": template("true", "quote")}
		derived := helmValue(t, clitest.Files(t, files))

		last, code := "quote", 0
		if seed%2 == 1 {
			last, code = "fail", 1
		}
		files["secret.yaml"], files["templates/a.yaml"] = encrypted, template(guards[seed%len(guards)], last)
		format := []string{"json", "markdown", "text", "html"}[random.IntN(4)]
		output := clitest.Want(t, clitest.Run(t, sandboxtest.Shared(t).Kubeconfig, append([]string{"plan", clitest.Files(t, files), "-o", format}, flags...)...), code).Output()
		for _, piece := range strings.FieldsFunc(derived+" "+planted, func(r rune) bool { return strings.ContainsRune(" \n-+=/%\\\":", r) }) {
			if len(piece) >= 8 && strings.Contains(output, piece) {
				t.Errorf("seed %d: %s is in the output for\n%s\n%s", seed, piece, files["templates/a.yaml"], output)
			}
		}
	}
}

func helmValue(t *testing.T, dir string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), sandboxtest.Tool(t, "helm"), "template", dir, "-f", dir+"/secret.yaml").Output()
	check(t, err)
	var object struct{ Data struct{ A string } }
	check(t, yaml.Unmarshal(output, &object))
	return object.Data.A
}

func TestASecretVariableIsInNoErrorAndNoPodOfASnapshot(t *testing.T) {
	t.Parallel()
	c := sandboxtest.Shared(t)
	ns, command := c.Namespace(t), clitest.Command{Kubeconfig: c.Kubeconfig, Env: []string{"TOKEN=" + planted}}
	run := func(code int, verb, manifest string) string {
		dir := clitest.Files(t, map[string]string{"a.yaml": manifest})
		return clitest.Want(t, command.Run(t, verb, dir, "--secret-var", "TOKEN", "--name", ns, "-n", ns), code).Output()
	}
	var output string
	for _, key := range []string{"argocd.argoproj.io/sync-wave", "config.kubernetes.io/depends-on", "gitopsctl.io/prune"} {
		output += run(1, "plan", `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {`+key+`: "${TOKEN}"}}}`)
	}
	output += run(0, "sync", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: web, env: [{name: TOKEN, value: "${TOKEN}"}]}]}}}}`)
	snapshot := clitest.Want(t, command.Run(t, "snapshot"), 0, `"generateName":"web-`).Stdout
	if strings.Contains(output, planted) || strings.Contains(snapshot, planted) {
		t.Errorf("the secret is in the snapshot, or in: %s", output)
	}
}
