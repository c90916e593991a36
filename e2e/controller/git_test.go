package controller_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	gossh "golang.org/x/crypto/ssh"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

// startThroughProxy starts a controller, with its own token, whose requests are recorded.
func (w *world) startThroughProxy(args ...string) *sandbox.Proxy {
	w.t.Helper()
	proxy := w.Proxy(w.t)
	w.startControllerWith(proxy.Kubeconfig, args...)
	return proxy
}

func TestUnitsShareAFetchAndWriteNothingWhenIdle(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	names := []string{"a", "b", "c"}
	files := map[string]string{}
	var units []unit
	for _, name := range names {
		files[name+"/map.yaml"] = configMap(name, "1")
		units = append(units, w.create(name, "--path", name))
	}
	commit := w.commit(files)
	proxy := w.startThroughProxy()
	for _, u := range units {
		u.awaitSynced(commit)
		u.awaitEvent("Synced", commit[:12])
	}
	if got := w.git.Fetches(); got != 1 {
		t.Errorf("three units fetched one commit %d times", got)
	}

	w.awaitPolls(1)
	proxy.Reset()
	w.awaitPolls(3)
	for _, write := range proxy.Writes() {
		if write.Resource != "leases" || write.Name != "gitopsctl-controller-"+w.ns {
			t.Errorf("an idle controller wrote: %s", write)
		}
	}

	// While git is down, the last good revision is enforced.
	w.git.SetDown(true)
	units[0].await("SourceUnavailable", "still enforcing "+commit[:12])
	w.tamper("a")
	w.awaitValue("a", "1")
	w.git.SetDown(false)
	units[0].awaitSynced(commit)
}

func TestPushWebhooks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const token = "webhook-token"
	w.Kubectl(t, "create", "secret", "generic", "gitopsctl-webhook", "-n", system, "--from-literal=token="+token)
	first := w.commit(map[string]string{"a/map.yaml": configMap("a", "1"), "b/map.yaml": configMap("b", "1")})
	w.startController()
	// A controller of another shard takes the webhooks, as any pod behind the Service may.
	address := w.freeAddress()
	w.startController("--shard", w.ns+"-other", "--webhook-address", address)
	a, b := w.create("a", "--path", "a", "--interval", "1h"), w.create("b", "--path", "b", "--interval", "1h")
	a.awaitSynced(first)
	b.awaitSynced(first)

	sign := func(key, body string) string {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(body))
		return fmt.Sprintf("%x", mac.Sum(nil))
	}
	github := fmt.Sprintf(`{"repository":{"clone_url":%q},"commits":[{"modified":["a/map.yaml"]}]}`, w.git.URL)
	gitlab := fmt.Sprintf(`{"project":{"git_http_url":%q}}`, w.git.URL)
	form := "payload=" + url.QueryEscape(github)
	for i, push := range []struct {
		path, body string
		headers    []string
		want       int
	}{
		{"/hook", github, []string{"X-GitHub-Event", "push", "X-Hub-Signature-256", "sha256=" + sign(token, github)}, http.StatusAccepted},
		{"/hook", form, []string{"X-GitHub-Event", "push", "X-Hub-Signature-256", "sha256=" + sign(token, form)}, http.StatusAccepted},
		{"/hook", github, []string{"X-Gitea-Event", "push", "X-Gitea-Signature", sign(token, github)}, http.StatusAccepted},
		{"/hook", form, []string{"X-Gitea-Event", "push", "X-Gitea-Signature", sign(token, github)}, http.StatusAccepted},
		{"/hook", gitlab, []string{"X-Gitlab-Event", "Push Hook", "X-Gitlab-Token", token}, http.StatusAccepted},
		{"/hook", github, []string{"X-GitHub-Event", "ping", "X-Hub-Signature-256", "sha256=" + sign(token, github)}, http.StatusOK},
		{"/hook", "{}", []string{"X-Gitlab-Event", "Push Hook", "X-Gitlab-Token", token}, http.StatusBadRequest},
		{"/hook", github, []string{"X-GitHub-Event", "push", "X-Hub-Signature-256", "sha256=" + sign("wrong", github)}, http.StatusUnauthorized},
		{"/hook", github, []string{"X-GitHub-Event", "push"}, http.StatusUnauthorized},
		{"/hook/" + w.ns, gitlab, []string{"X-Gitlab-Event", "Push Hook", "X-Gitlab-Token", ""}, http.StatusUnauthorized},
	} {
		commit := w.commit(map[string]string{"a/map.yaml": configMap("a", fmt.Sprint("push-", i))})
		sandboxtest.Eventually(t, fmt.Sprint("the answer to push ", i), func() error {
			return post("http://"+address+push.path, push.body, push.headers, push.want)
		})
		if push.want == http.StatusAccepted {
			a.awaitSynced(commit)
			b.awaitSynced(commit)
		}
	}
	w.wantValue("a", "push-4")
}

func post(url, body string, headers []string, want int) error {
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != want {
		return fmt.Errorf("got %s, want %d", response.Status, want)
	}
	return nil
}

func TestGitSecretsInBothLayouts(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	release := w.commit(map[string]string{"flux/a.yaml": configMap("flux", "1.2"), "argo/a.yaml": configMap("argo", "1")})
	w.repo.Git(t, "tag", "--annotate", "--message=Release", "v1.2.0")
	head := w.commit(map[string]string{"flux/a.yaml": configMap("flux", "2.0")})
	w.repo.Git(t, "tag", "v2.0.0")
	https, ssh := w.repo.ServeHTTPS(t, gittest.Access{Username: "robot", Password: "hunter2-token"}), w.repo.ServeSSH(t)
	controller := w.startController()

	flux := w.create("flux", "--url", https.URL, "--path", "flux", "--ref", "1.x", "--secret", w.ns+"-flux")
	flux.await("InvalidSpec", "does not exist")
	secret := "apiVersion: v1\nkind: Secret\nmetadata: {name: %s, namespace: gitops-system}\nstringData: {%s}\n"
	w.Apply(t, fmt.Sprintf(secret, flux.name, fmt.Sprintf("username: robot, password: wrong-token, ca.crt: %q", https.CA)))
	refused := flux.await("SourceUnavailable")
	w.Apply(t, fmt.Sprintf(secret, flux.name, fmt.Sprintf("username: robot, password: hunter2-token, ca.crt: %q", https.CA)))
	flux.awaitSynced(release)
	w.wantValue("flux", "1.2")

	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	defer proxy.Close()
	w.Apply(t, fmt.Sprintf(secret, w.ns+"-proxy", fmt.Sprintf("address: %q", proxy.URL)))
	flux.patch(`{"spec":{"source":{"proxySecretRef":{"name":"` + w.ns + `-proxy"}}}}`)
	flux.await("SourceUnavailable", "teapot")

	w.Apply(t, fmt.Sprintf(secret, w.ns+"-argo", fmt.Sprintf("type: git, url: %q, sshPrivateKey: %q", ssh.URL, ssh.SSHKey)))
	w.Kubectl(t, "create", "configmap", "argocd-ssh-known-hosts-cm", "-n", system, fmt.Sprintf("--from-literal=ssh_known_hosts=%s", ssh.KnownHosts))
	argo := w.create("argo", "--url", ssh.URL, "--path", "argo", "--secret", w.ns+"-argo")
	argo.awaitSynced(head)

	// The commits are not signed.
	w.Apply(t, fmt.Sprintf(secret, w.ns+"-keys", fmt.Sprintf("author.pub: %q", publicKey(t))))
	argo.patch(`{"spec":{"verify":{"secretRef":{"name":"` + w.ns + `-keys"}}}}`)
	argo.await("Failed", "signed")

	if output := refused.raw + controller.Stderr(); strings.Contains(output, "wrong-token") || strings.Contains(output, "hunter2") {
		t.Errorf("a password is in the status or the log:\n%s", output)
	}
}

func publicKey(t *testing.T) []byte {
	signer, _ := gittest.NewSSHKey(t)
	return gossh.MarshalAuthorizedKey(signer.PublicKey())
}
