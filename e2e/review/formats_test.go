package review

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

// echoEverything is a policy that tries to print all that it is given.
const echoEverything = `package gitopsctl.gates.echo

warn contains json.marshal([change.before, change.after]) if some change in input.changes

warn contains json.marshal(object) if some object in input.objects
`

func TestNoFormatShowsASecretValue(t *testing.T) {
	c := sandboxtest.Shared(t)
	ns := c.Namespace(t)
	secret := func(name, value string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s, namespace: %s}\nstringData: {token: %s}\n", name, ns, value)
	}
	values := []string{"plantedLiveValue", "plantedBaseValue", "plantedHeadValue", "plantedGoneValue", "plantedMadeValue"}
	// A client-side apply also copies the value into an annotation.
	if _, err := c.TryKubectl(t, secret("edited", values[0]), "apply", "-f", "-"); err != nil {
		t.Fatal(err)
	}
	repo := gittest.New(t, map[string]string{
		"app/edited.yaml": secret("edited", values[1]), "app/gone.yaml": secret("gone", values[3]), "policy/echo.rego": echoEverything,
		"dump.json": c.Kubectl(t, "-n", ns, "get", "secrets", "-o", "json"), "targets.yaml": "- {name: a, path: app, snapshot: dump.json}\n",
	})
	base := repo.Head(t)
	repo.Remove(t, "app/gone.yaml")
	repo.Commit(t, map[string]string{"app/edited.yaml": secret("edited", values[2]), "app/made.yaml": secret("made", values[4])})

	for name, args := range map[string][]string{
		"live":    {"app", "--kubeconfig", c.Kubeconfig},
		"base":    {"app", "--base", base},
		"targets": {"--targets", "targets.yaml"},
	} {
		for _, format := range formats {
			result := planIn(t, repo, append(args, "--policy", "policy", "--full", "-o", format)...)
			clitest.Want(t, result, 0, "(secret")
			for _, value := range values {
				for _, form := range []string{value, base64.RawStdEncoding.EncodeToString([]byte(value))} {
					if strings.Contains(result.Output(), form) {
						t.Errorf("%s, -o %s shows %s", name, format, value)
					}
				}
			}
		}
	}
}

func TestTextFromARepositoryStaysText(t *testing.T) {
	const text = "<img src=x> ``` @team \x1b[2J\n::error::forged\n"
	repo := gittest.New(t, map[string]string{"app/keep.yaml": configMap("shop", "keep", "x"), "policy/p.rego": denyForbidden})
	base := repo.Head(t)
	repo.Commit(t, map[string]string{"app/<b>\x1b[2J.yaml": configMap("shop", "forbidden", text)})
	want := map[string]string{
		"text": `<img src=x> ` + "```" + ` @team \u001b[2J`, "markdown": "`<img` `src=x>` ```` ``` ```` `@team`",
		"html": "&lt;img src=x&gt;", "github": "%0A::error::forged",
	}
	for _, format := range formats {
		result := planIn(t, repo, "app", "--base", base, "--policy", "policy", "-o", format)
		clitest.Want(t, result, 3, "@team", want[format])
		if strings.Contains(result.Output(), "\x1b") || format != "html" && strings.Contains(result.Stdout, "\n::error::forged") {
			t.Errorf("-o %s: %q", format, result.Stdout)
		}
	}

	clitest.WriteFiles(t, repo.Dir, map[string]string{"app/<b>\x1b[2J.yaml": "kind: [unclosed"})
	result := planIn(t, repo, "app", "--base", base)
	if result.Code != 1 || strings.Contains(result.Stderr, "\x1b") {
		t.Errorf("an error: %q", result.String())
	}
}

func TestAnnotationsNameFilesFromTheRepositoryRoot(t *testing.T) {
	repo, base := fleet(t)
	for name, run := range map[string]struct {
		dir  string
		args []string
	}{
		"an overlay":      {"", []string{"clusters/prod"}},
		"from inside it":  {"/clusters/prod", []string{"."}},
		"with --path":     {"/clusters", []string{".", "--path", "prod"}},
		"a file":          {"", []string{"base/pull-secret.yaml"}},
		"at a ref":        {"", []string{"clusters/prod", "--ref", "HEAD"}},
		"a URL":           {"/clusters", []string{repo.FileURL(), "--path", "clusters/prod"}},
		"a list of paths": {"/clusters", []string{"--targets", "../targets.yaml"}},
	} {
		t.Run(name, func(t *testing.T) {
			in, args := clitest.Command{Dir: repo.Dir + run.dir}, append([]string{"plan", "--base", base}, run.args...)
			clitest.Want(t, in.Run(t, append(args, "-o", "github")...), 4, "::error file=base/pull-secret.yaml,line=2,")
			clitest.Want(t, in.Run(t, append(args, "-o", "sarif")...), 4, `"uri": "base/pull-secret.yaml"`, `"startLine": 2`)
		})
	}
}

func TestAnUnknownFormatIsRefusedFirst(t *testing.T) {
	clitest.Want(t, clitest.Run(t, "", "plan", "no-such-folder", "-o", "yaml"), 1, "markdown")
}
