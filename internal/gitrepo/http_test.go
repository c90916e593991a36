package gitrepo_test

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/pki"
)

type secret = map[string][]byte

func fromSecret(t *testing.T, data secret) gitrepo.Credentials {
	t.Helper()
	credentials, warnings, err := gitrepo.CredentialsFromSecret(data)
	if err != nil || len(warnings) > 0 {
		t.Fatal(warnings, err)
	}
	return credentials
}

// asWindowsSaves returns ASCII text in UTF-16 with a byte order mark and CRLF.
func asWindowsSaves(text []byte) []byte {
	saved := []byte{0xff, 0xfe}
	for _, b := range bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")) {
		saved = append(saved, b, 0)
	}
	return saved
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestSecretsInBothLayoutsGiveAccess(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"a": "1"})
	basic := origin.ServeHTTPS(t, gittest.Access{Username: "me", Password: "s3cret"})
	bearer := origin.ServeHTTPS(t, gittest.Access{BearerToken: "t0ken"})
	mutual, ssh := origin.ServeHTTPS(t, gittest.Access{ClientCert: true}), origin.ServeSSH(t)
	for _, tc := range []struct {
		server *gittest.Server
		data   secret
	}{
		{basic, secret{"username": []byte("me"), "password": []byte("s3cret\n"), "ca.crt": basic.CA, "caFile": bearer.CA}},
		{bearer, secret{"bearerToken": []byte("t0ken"), "caFile": bearer.CA}},
		{mutual, secret{"tls.crt": mutual.ClientCert, "tls.key": mutual.ClientKey, "ca.crt": mutual.CA}},
		{mutual, secret{"tlsClientCertData": mutual.ClientCert, "tlsClientCertKey": mutual.ClientKey, "ca.crt": mutual.CA}},
		{ssh, secret{"identity": ssh.SSHKey, "known_hosts": ssh.KnownHosts}},
		{ssh, secret{"type": []byte("git"), "sshPrivateKey": ssh.SSHKey, "ssh_known_hosts": ssh.KnownHosts}},
	} {
		wantFile(t, checkout(t, isolated(t, tc.server.URL, fromSecret(t, tc.data)), ""), "a", "1")
		for key, value := range tc.data {
			tc.data[key] = asWindowsSaves(value)
		}
		wantFile(t, checkout(t, isolated(t, tc.server.URL, fromSecret(t, tc.data)), ""), "a", "1")
	}

	wantRefusal(t, isolated(t, basic.URL, fromSecret(t, nil)), "", "if the server has a private CA")
	wantRefusal(t, isolated(t, basic.URL, gitrepo.Credentials{CA: bearer.CA}), "", "unknown authority")
	wantRefusal(t, isolated(t, basic.URL, gitrepo.Credentials{CA: []byte("text")}), "", "no PEM certificate")
	wantRefusal(t, isolated(t, basic.URL, gitrepo.Credentials{CA: basic.CA}), "", "wants credentials")
	wantRefusal(t, isolated(t, basic.URL, gitrepo.Credentials{CA: basic.CA, Password: "wrong"}), "", "refused access")
}

func TestCredentialsNeedNotBeUTF8(t *testing.T) {
	const password = "caf\xe9"
	commented := func(text []byte) []byte { return append([]byte("# Jos\xe9\n"), text...) }
	origin := gittest.New(t, files{"a": "1"})
	basic, ssh := origin.ServeHTTPS(t, gittest.Access{Username: "me", Password: password}), origin.ServeSSH(t)
	checkout(t, isolated(t, basic.URL, fromSecret(t, secret{"username": []byte("me"), "password": []byte(password + "\n"), "ca.crt": commented(basic.CA)})), "")
	checkout(t, isolated(t, ssh.URL, fromSecret(t, secret{"identity": commented(ssh.SSHKey), "known_hosts": commented(ssh.KnownHosts)})), "")

	home := t.TempDir()
	t.Setenv("HOME", home)
	must(t, os.WriteFile(filepath.Join(home, ".netrc"), commented([]byte("machine 127.0.0.1 login me password "+password+"\n")), 0o600))
	checkout(t, open(t, basic.URL, gitrepo.Options{Credentials: gitrepo.Credentials{CA: basic.CA}}), "")
}

func TestUnusableSecretsAreNamed(t *testing.T) {
	t.Parallel()
	_, _, err := gitrepo.CredentialsFromSecret(secret{"token": []byte("x")})
	wantError(t, err, `its keys are ["token"]`)
	_, _, err = gitrepo.CredentialsFromSecret(secret{"githubAppPrivateKey": []byte("x")})
	wantError(t, err, "GitHub App")
	_, warnings, err := gitrepo.CredentialsFromSecret(secret{"url": []byte("x"), "insecure": []byte("true"), "enableLfs": []byte("true")})
	if err != nil || len(warnings) != 2 {
		t.Error(warnings, err)
	}
}

func TestNetrcIsReadUnlessIsolated(t *testing.T) {
	server := gittest.New(t, files{"a": "1"}).ServeHTTP(t, gittest.Access{Username: "me", Password: "machine"})
	home := t.TempDir()
	t.Setenv("HOME", home)
	must(t, os.WriteFile(filepath.Join(home, ".netrc"),
		[]byte("machine example.com login a password b\nmachine 127.0.0.1\n password machine\n login me\ndefault login c password d\n"), 0o600))
	checkout(t, open(t, server.URL, gitrepo.Options{}), "")
	wantRefusal(t, isolated(t, server.URL, gitrepo.Credentials{}), "", "wants credentials")
}

func TestNetrcEntriesThatAreNotUsed(t *testing.T) {
	origin := gittest.New(t, files{"a": "1"})
	private, public := origin.ServeHTTP(t, gittest.Access{Username: "me", Password: "secret"}), origin.ServeHTTP(t, gittest.Access{})
	home := t.TempDir()
	t.Setenv("HOME", home)
	for text, want := range map[string]string{
		"# 127.0.0.1\ndefault login me password secret\n": "wants credentials",
		"# machine 127.0.0.1 login me password secret\n":  "wants credentials",
		"machine 127.0.0.1 login me\nlogin again\n":       "~/.netrc was not used: line 2",
	} {
		must(t, os.WriteFile(filepath.Join(home, ".netrc"), []byte(text), 0o600))
		wantRefusal(t, open(t, private.URL, gitrepo.Options{}), "", want)
		checkout(t, open(t, public.URL, gitrepo.Options{}), "")
	}
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	t.Parallel()
	const token = "hunter^2@%zz"
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		http.Error(w, fmt.Sprintln("echo", user, password, url.QueryEscape(password), r.Header.Get("Authorization")), http.StatusForbidden)
	})
	with := func(userInfo string) string { return strings.Replace(echo, "//", "//"+userInfo+"@", 1) }
	for _, repo := range []*gitrepo.Repo{
		isolated(t, with("me:"+token), gitrepo.Credentials{}),
		isolated(t, with("me:"+url.QueryEscape(token)), gitrepo.Credentials{}),
		isolated(t, with(token), gitrepo.Credentials{}),
		isolated(t, echo, gitrepo.Credentials{Password: token}),
		isolated(t, echo, gitrepo.Credentials{BearerToken: token}),
	} {
		_, err := repo.Checkout(t.Context(), "")
		wantError(t, err, "echo")
		for _, form := range []string{"me:" + token, "git:" + token, token + ":"} {
			if text := fmt.Sprint(err, repo.URL()); strings.Contains(text, "hunter") || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(form))) {
				t.Errorf("the token is in %s", text)
			}
		}
	}
}

func TestRedirectsAreFollowedWithoutGivingCredentialsAway(t *testing.T) {
	t.Parallel()
	git := gittest.Handler(filepath.Dir(gittest.New(t, files{"a": "1"}).Dir))
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("another server got the credentials")
		}
		git.ServeHTTP(w, r)
	})
	front := func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != "s3cret":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/renamed/info/refs":
			http.Redirect(w, r, "/repo.git/info/refs", http.StatusMovedPermanently)
		case r.URL.Path == "/moved/info/refs":
			http.Redirect(w, r, elsewhere+"/repo.git/info/refs", http.StatusFound)
		case r.URL.Path == "/page/info/refs":
			fmt.Fprint(w, "<html>Sign in</html>")
		default:
			git.ServeHTTP(w, r)
		}
	}
	ca := pki.NewCA("front")
	secure := httptest.NewUnstartedServer(http.HandlerFunc(front))
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue("front", "127.0.0.1").TLS()}}
	secure.StartTLS()
	defer secure.Close()
	plain, credentials := serve(t, front), gitrepo.Credentials{Password: "s3cret", CA: ca.Cert}

	checkout(t, isolated(t, secure.URL+"/renamed", credentials), "")
	checkout(t, isolated(t, plain+"/moved", credentials), "")
	wantRefusal(t, isolated(t, secure.URL+"/moved", credentials), "", "from https to plain http")
	wantRefusal(t, isolated(t, plain+"/page", credentials), "", "sign-in page")
}

// The stand-in refuses what Azure DevOps is reported to refuse: a fetch without multi_ack.
func TestServerThatDemandsMultiAck(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, files{"a": "1"})
	git := http.StripPrefix("/org/My Project/_git", gittest.Handler(filepath.Dir(origin.Dir)))
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")) {
			http.Error(w, "TF401041: Clients must support multi-ack.", http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		git.ServeHTTP(w, r)
	})
	repo := isolated(t, server+"/org/My%20Project/_git/repo.git", gitrepo.Credentials{})
	wantFile(t, checkout(t, repo, "main"), "a", "1")
	origin.Commit(t, files{"a": "2"})
	wantFile(t, checkout(t, repo, "main"), "a", "2")
}
