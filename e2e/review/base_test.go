package review

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestBaseShowsOnlyThePullRequest(t *testing.T) {
	c := sandboxtest.Shared(t)
	ns := c.Namespace(t)
	repo := gittest.New(t, map[string]string{
		"app/edited.yaml": configMap(ns, "edited", "old"), "app/removed.yaml": configMap(ns, "removed", "x"),
		"app/drifted.yaml": configMap(ns, "drifted", "git"),
	})
	clitest.Want(t, clitest.Run(t, c.Kubeconfig, "sync", repo.Dir+"/app", "--name", ns+"/app"), 0)
	c.Kubectl(t, "-n", ns, "patch", "configmap", "drifted", "-p", `{"data":{"key":"by hand"}}`)
	base := repo.Commit(t, map[string]string{"app/unsynced.yaml": configMap(ns, "unsynced", "x")})
	repo.Remove(t, "app/removed.yaml")
	repo.Commit(t, map[string]string{"app/edited.yaml": configMap(ns, "edited", "new"), "app/added.yaml": configMap(ns, "added", "x")})

	snapshot := clitest.Run(t, c.Kubeconfig, "snapshot")
	clitest.Want(t, snapshot, 0)
	saved := clitest.Files(t, map[string]string{"s.json": snapshot.Stdout}) + "/s.json"
	proxy := c.Proxy(t)

	for name, args := range map[string][]string{
		"no cluster":  {"app"},
		"snapshot":    {"app", "--snapshot", saved},
		"live":        {"app", "--kubeconfig", proxy.Kubeconfig},
		"live, named": {"app", "--kubeconfig", proxy.Kubeconfig, "--name", ns + "/app"},
		"git URL":     {repo.FileURL(), "--path", "app"},
	} {
		t.Run(name, func(t *testing.T) {
			p := parse[plan.Plan](t, planIn(t, repo, append(args, "--base", base, "-o", "json", "--detailed-exitcode")...), 2)
			expectChanges(t, p, "create added", "delete removed", "update edited data.key")
			if p.Base != base {
				t.Errorf("base is %q, not %s", p.Base, base)
			}
		})
	}
	if len(proxy.Requests()) == 0 {
		t.Error("the live plans did not reach the cluster")
	}
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("plan wrote: %v", writes)
	}
	clitest.Want(t, planIn(t, repo, "app", "--snapshot", saved, "--base", base), 0, "snapshot taken ", "data.key: old → new")
}

func TestBaseTakesUncommittedWorkAndGitsNames(t *testing.T) {
	repo := gittest.New(t, map[string]string{"a.yaml": configMap("shop", "a", "one")})
	repo.Git(t, "update-ref", "refs/remotes/origin/trunk", "HEAD")
	short := repo.Head(t)[:8]
	repo.Commit(t, map[string]string{"a.yaml": configMap("shop", "a", "two")})
	clitest.Want(t, planIn(t, repo, ".", "--base", "HEAD", "--detailed-exitcode"), 0, "No changes")

	clitest.WriteFiles(t, repo.Dir, map[string]string{"a.yaml": configMap("shop", "a", "three")})
	for ref, want := range map[string]string{"HEAD": "two → three", "HEAD~1": "one → three", "origin/trunk": "one → three", short: "one → three"} {
		clitest.Want(t, planIn(t, repo, ".", "--base", ref), 0, want)
	}
}

func TestABranchBehindItsBaseShowsOnlyItsOwnChanges(t *testing.T) {
	repo := gittest.New(t, map[string]string{"a.yaml": configMap("shop", "a", "old"), "b.yaml": configMap("shop", "b", "old")})
	fork := repo.Head(t)
	repo.Git(t, "branch", "-m", "trunk")
	tip := repo.Commit(t, map[string]string{"b.yaml": configMap("shop", "b", "new")})
	repo.Git(t, "checkout", "-b", "topic", fork)
	repo.Commit(t, map[string]string{"a.yaml": configMap("shop", "a", "new")})
	clone := func(flags ...string) string {
		dir := t.TempDir()
		repo.Git(t, append(append([]string{"clone"}, flags...), repo.FileURL(), dir)...)
		return dir
	}

	own, both := []string{"update a data.key"}, []string{"update a data.key", "update b data.key"}
	for name, c := range map[string]struct {
		args       []string
		base, note string
		changes    []string
	}{
		"work tree":    {[]string{".", "--base", "trunk"}, fork, "has moved on", own},
		"file URL":     {[]string{repo.FileURL(), "--ref", "topic", "--base", "trunk"}, fork, "has moved on", own},
		"bare":         {[]string{clone("--bare"), "--ref", "topic", "--base", "trunk"}, fork, "has moved on", own},
		"deep enough":  {[]string{clone("--depth=2", "--no-single-branch"), "--base", "origin/trunk"}, fork, "has moved on", own},
		"too shallow":  {[]string{clone("--depth=1", "--no-single-branch"), "--base", "origin/trunk"}, tip, "too shallow", both},
		"remote":       {[]string{repo.ServeHTTP(t, gittest.Access{}).URL, "--ref", "topic", "--base", "trunk"}, tip, "without its history", both},
		"for rollback": {[]string{".", "--ref", fork, "--base", "trunk"}, tip, "is an ancestor", both[1:]},
	} {
		t.Run(name, func(t *testing.T) {
			p := parse[plan.Plan](t, planIn(t, repo, append(c.args, "-o", "json")...), 0)
			expectChanges(t, p, c.changes...)
			if p.Base != c.base || !strings.Contains(strings.Join(p.Notes, " "), c.note) {
				t.Errorf("want the base %s and a note with %q, got %s and %q", c.base, c.note, p.Base, p.Notes)
			}
		})
	}
}

// encrypted is a pull secret in SOPS's layout, for which nobody has a key.
func encrypted(ciphertext string) string {
	value := func(data string) string {
		encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
		return fmt.Sprintf("ENC[AES256_GCM,data:%s,iv:%s,tag:%s,type:str]", encode(data), encode(strings.Repeat("i", 32)), encode(strings.Repeat("t", 16)))
	}
	return `apiVersion: v1
kind: Secret
metadata: {name: pull-secret, namespace: openshift-config}
type: kubernetes.io/dockerconfigjson
data:
  .dockerconfigjson: ` + value(ciphertext) + `
sops:
  age:
    - recipient: age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p
      enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCg==
        -----END AGE ENCRYPTED FILE-----
  lastmodified: "2026-01-01T00:00:00Z"
  mac: ` + value("mac of "+ciphertext) + `
  encrypted_regex: ^(data|stringData)$
  version: 3.9.0
`
}

func TestAnEncryptedSecretChangesOnlyWhenItsFileDoes(t *testing.T) {
	repo := gittest.New(t, map[string]string{
		"app/secret.yaml": encrypted("first"), "app/a.yaml": configMap("shop", "a", "old"), "cluster.yaml": oldOpenShift(t),
	})
	args := []string{"app", "--base", repo.Head(t), "--snapshot", "cluster.yaml", "-o", "json"}

	repo.Commit(t, map[string]string{"app/a.yaml": configMap("shop", "a", "new")})
	p := parse[plan.Plan](t, planIn(t, repo, args...), 0)
	expectChanges(t, p, "update a data.key")
	if p.Forecast.Verdict != plan.ForecastNone {
		t.Errorf("untouched: the forecast is %s", p.Forecast.Verdict)
	}

	repo.Commit(t, map[string]string{"app/secret.yaml": encrypted("second")})
	if p = parse[plan.Plan](t, planIn(t, repo, args...), 4); p.Forecast.Verdict != plan.ForecastBlocked {
		t.Errorf("touched: the forecast is %s", p.Forecast.Verdict)
	}
}

func TestWithNoClusterItRunsPoliciesAndNamesDisruption(t *testing.T) {
	repo := gittest.New(t, map[string]string{"app/secret.yaml": pullSecret(t, "old"), "policy/names.rego": denyForbidden})
	args := []string{"app", "--base", repo.Head(t), "--policy", "policy"}

	repo.Commit(t, map[string]string{"app/secret.yaml": pullSecret(t, "new")})
	result := planIn(t, repo, args...)
	clitest.Want(t, result, 4, "Forecast: unknown")
	if first, _, _ := strings.Cut(result.Stdout, "\n"); !strings.HasPrefix(first, "HELD: Secret openshift-config/pull-secret") {
		t.Errorf("the first line is %q", first)
	}

	repo.Commit(t, map[string]string{"app/b.yaml": configMap("shop", "forbidden", "x")})
	clitest.Want(t, planIn(t, repo, args...), 3, "DENIED: ConfigMap shop/forbidden")
}

func TestABrokenBaseDoesNotFailItsRepair(t *testing.T) {
	repo := gittest.New(t, map[string]string{"app/a.yaml": "kind: [unclosed\n"})
	broken := repo.Head(t)
	repo.Commit(t, map[string]string{"app/a.yaml": configMap("shop", "a", "x"), "new/b.yaml": configMap("shop", "b", "x")})

	for dir, want := range map[string]string{"app": "create a", "new": "create b"} {
		p := parse[plan.Plan](t, planIn(t, repo, dir, "--base", broken, "-o", "json"), 0)
		expectChanges(t, p, want)
		if !strings.Contains(strings.ToLower(strings.Join(p.Notes, " ")), "base") {
			t.Errorf("%s: no note about the base in %q", dir, p.Notes)
		}
	}

	good := repo.Head(t)
	repo.Commit(t, map[string]string{"app/a.yaml": "kind: [unclosed\n"})
	clitest.Want(t, planIn(t, repo, "app", "--base", good), 1, "a.yaml:")
}

func TestABaseThatIsNotThereIsAnError(t *testing.T) {
	repo := gittest.New(t, map[string]string{"a.yaml": configMap("shop", "a", "x")})
	clitest.Want(t, planIn(t, repo, ".", "--base", "mian"), 1, "mian")
	clitest.Want(t, planIn(t, repo, repo.FileURL(), "--base", "mian"), 1, "mian")

	noHistory := clitest.Files(t, map[string]string{"a.yaml": configMap("shop", "a", "x")})
	clitest.Want(t, clitest.Run(t, "", "plan", noHistory, "--base", "main"), 1, "git")
}

func TestABaseWithMissingGitObjectsIsAnError(t *testing.T) {
	units := `{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: flux-system, namespace: flux-system}, spec: {url: "https://git.invalid/a"}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: app, namespace: flux-system},
  spec: {path: app, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}}`
	origin := gittest.New(t, map[string]string{"root/units.yaml": units, "app/kept.yaml": configMap("shop", "kept", "x"), "app/removed.yaml": configMap("shop", "removed", "y")})
	origin.Remove(t, "app/removed.yaml")
	origin.Git(t, "config", "uploadpack.allowFilter", "true")
	for _, filter := range []string{"blob:none", "tree:0"} {
		clone := &gittest.Repo{Dir: t.TempDir()}
		origin.Git(t, "clone", "--filter="+filter, origin.FileURL(), clone.Dir)
		for _, args := range [][]string{{"app"}, {"root", "-R", "--offline", "--mirror", "https://git.invalid/a=."}} {
			clitest.Want(t, planIn(t, clone, append(args, "--base", "HEAD~1")...), 1, "is missing, as in a partial clone")
		}
	}
}
