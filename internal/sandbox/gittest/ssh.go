package gittest

import (
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// NewSSHKey returns a new key, and the same in OpenSSH's private key format.
func NewSSHKey(t testing.TB) (ssh.Signer, []byte) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	check(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	check(t, err)
	return signer, pem.EncodeToMemory(block)
}

// ServeSSH serves the repository at an ssh:// URL, to the user git.
func (r *Repo) ServeSSH(t testing.TB) *Server {
	t.Helper()
	hostKey, _ := NewSSHKey(t)
	clientKey, private := NewSSHKey(t)
	config := &ssh.ServerConfig{PublicKeyCallback: func(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if meta.User() != "git" || ssh.FingerprintSHA256(key) != ssh.FingerprintSHA256(clientKey.PublicKey()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(hostKey)
	// Real servers have several kinds of key, and known_hosts seldom lists them all.
	unlisted, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	unlistedKey, err := ssh.NewSignerFromKey(unlisted)
	check(t, err)
	config.AddHostKey(unlistedKey)

	s := &Server{root: filepath.Dir(r.Dir), SSHKey: private}
	address := s.listen(t, func(ctx context.Context, conn net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for channel := range channels {
			s.serveSession(ctx, channel)
		}
	})
	s.URL = "ssh://git@" + address + "/" + filepath.Base(r.Dir)
	s.KnownHosts = []byte(knownhosts.Line([]string{address}, hostKey.PublicKey()) + "\n")
	return s
}

func (s *Server) serveSession(ctx context.Context, offer ssh.NewChannel) {
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	for request := range requests {
		var exec struct{ Command string }
		isExec := request.Type == "exec" && ssh.Unmarshal(request.Payload, &exec) == nil
		path, isUpload := strings.CutPrefix(exec.Command, "git-upload-pack ")
		if err := request.Reply(isExec && isUpload, nil); err == nil && isExec && isUpload {
			s.uploadPack(ctx, strings.Trim(path, "'"), channel, channel.Stderr())
			_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
			return
		}
	}
}
