package gittest

import (
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/pki"
)

// Access is what an http server demands. The zero value lets anyone in.
type Access struct {
	Username, Password string
	BearerToken        string
	// ClientCert demands Server.ClientCert, over https.
	ClientCert bool
}

func (a Access) allows(r *http.Request) bool {
	if a.BearerToken != "" {
		return r.Header.Get("Authorization") == "Bearer "+a.BearerToken
	}
	user, password, _ := r.BasicAuth()
	return (a.Username == "" || user == a.Username) && (a.Password == "" || password == a.Password)
}

// Handler serves the repositories in a folder to anyone, over git's smart HTTP protocol.
func Handler(root string) http.Handler { return (&Server{root: root}).handler(Access{}) }

// ServeHTTP serves the repository at an http:// URL.
func (r *Repo) ServeHTTP(t testing.TB, access Access) *Server {
	s := &Server{root: filepath.Dir(r.Dir)}
	server := httptest.NewServer(s.handler(access))
	t.Cleanup(server.Close)
	s.URL = server.URL + "/" + filepath.Base(r.Dir)
	return s
}

// ServeHTTPS serves the repository at an https:// URL, with a private CA.
func (r *Repo) ServeHTTPS(t testing.TB, access Access) *Server {
	ca := pki.NewCA("git")
	client := ca.Issue("client")
	s := &Server{root: filepath.Dir(r.Dir), CA: ca.Cert, ClientCert: client.Cert, ClientKey: client.Key}
	server := httptest.NewUnstartedServer(s.handler(access))
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // tests fail handshakes on purpose
	server.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue("git", "127.0.0.1", "localhost").TLS()}}
	if access.ClientCert {
		server.TLS.ClientAuth, server.TLS.ClientCAs = tls.RequireAndVerifyClientCert, ca.Pool()
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	s.URL = server.URL + "/" + filepath.Base(r.Dir)
	return s
}

func (s *Server) handler(access Access) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body) // git reports one that is cut short
		path, isListing := strings.CutSuffix(r.URL.Path, "/info/refs")
		dir := s.dir(strings.TrimSuffix(path, "/git-upload-pack"))
		_, missing := os.Stat(dir)
		args := []string{"upload-pack", "--stateless-rpc", dir}
		switch {
		case !s.admit(r.Context()):
			http.Error(w, "down for maintenance", http.StatusServiceUnavailable)
			return
		case !access.allows(r):
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "bad credentials", http.StatusUnauthorized)
			return
		case missing != nil:
			http.NotFound(w, r)
			return
		case isListing:
			s.listings.Add(1)
			w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
			_, _ = io.WriteString(w, "001e# service=git-upload-pack\n0000")
			args = append(args, "--advertise-refs")
		default:
			s.fetches.Add(1)
			w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
		}
		cmd := command(r.Context(), args...)
		cmd.Stdin, cmd.Stdout = bytes.NewReader(request), w
		_ = cmd.Run() // the client reports it
	})
}
