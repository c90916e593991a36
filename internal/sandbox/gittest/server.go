package gittest

import (
	"bufio"
	"context"
	"io"
	"net"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
)

// Server serves a repository and its siblings until the test ends.
type Server struct {
	URL string
	// CA is the https server's authority. ClientCert and ClientKey are a pair that it signed. All are PEM.
	CA, ClientCert, ClientKey []byte
	// KnownHosts has the ssh server's key, and SSHKey is the one private key that it lets in.
	KnownHosts, SSHKey []byte

	root              string
	down              atomic.Bool
	delay             atomic.Int64
	listings, fetches atomic.Int64
	hook              atomic.Pointer[func()]
}

// SetDown makes the server turn every request away, or serve again.
func (s *Server) SetDown(down bool) { s.down.Store(down) }

// SetDelay makes the server wait before it answers.
func (s *Server) SetDelay(delay time.Duration) { s.delay.Store(int64(delay)) }

// OnRequest sets a function to call before each answer, or with nil removes it.
func (s *Server) OnRequest(hook func()) { s.hook.Store(&hook) }

// Listings counts the times that the server listed its refs. Each fetch needs one.
func (s *Server) Listings() int { return int(s.listings.Load()) }

// Fetches counts the requests for a pack.
func (s *Server) Fetches() int { return int(s.fetches.Load()) }

// admit waits out the delay, and reports whether to serve.
func (s *Server) admit(ctx context.Context) bool {
	if hook := s.hook.Load(); hook != nil && *hook != nil {
		(*hook)()
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(time.Duration(s.delay.Load())):
		return !s.down.Load()
	}
}

func (s *Server) dir(urlPath string) string {
	return filepath.Join(s.root, filepath.FromSlash(path.Clean("/"+urlPath)))
}

// ServeGit serves the repository at a git:// URL.
func (r *Repo) ServeGit(t testing.TB) *Server {
	t.Helper()
	s := &Server{root: filepath.Dir(r.Dir)}
	address := s.listen(t, func(ctx context.Context, conn net.Conn) {
		var request packp.GitProtoRequest
		if request.Decode(conn) == nil {
			s.uploadPack(ctx, request.Pathname, conn, io.Discard)
		}
	})
	s.URL = "git://" + address + "/" + filepath.Base(r.Dir)
	return s
}

func (s *Server) listen(t testing.TB, serve func(context.Context, net.Conn)) (address string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	ctx := t.Context()
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				if s.admit(ctx) {
					serve(ctx, conn)
				}
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	return listener.Addr().String()
}

// uploadPack joins a client to git upload-pack, whose failures are the client's to report.
func (s *Server) uploadPack(ctx context.Context, urlPath string, client io.ReadWriter, stderr io.Writer) {
	s.listings.Add(1)
	cmd := command(ctx, "upload-pack", s.dir(urlPath))
	cmd.Stdout, cmd.Stderr = client, stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		defer stdin.Close()
		request := bufio.NewReader(client)
		if start, _ := request.Peek(len("0000")); len(start) > 0 && !strings.HasPrefix(string(start), "0000") {
			s.fetches.Add(1)
		}
		_, _ = io.Copy(stdin, request)
	}()
	_ = cmd.Run()
}
