package gitrepo_test

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
)

func TestHostKeysAreChecked(t *testing.T) {
	t.Parallel()
	server := gittest.New(t, files{"a": "1"}).ServeSSH(t)
	host, key, _ := strings.Cut(string(server.KnownHosts), " ")
	other, _ := gittest.NewSSHKey(t)
	knowing := func(hosts string) *gitrepo.Repo {
		return isolated(t, server.URL, gitrepo.Credentials{SSHKey: server.SSHKey, KnownHosts: []byte(hosts)})
	}
	wantRefusal(t, knowing(""), "", "is not known")
	wantRefusal(t, knowing("example.com "+key), "", "is not known")
	wantRefusal(t, knowing(host+" "+string(ssh.MarshalAuthorizedKey(other.PublicKey()))), "", "has changed")
	wantRefusal(t, knowing(host+" "+key+"@revoked * "+key), "", "revoked")
	wantRefusal(t, knowing("# comment\nnonsense"), "", "known_hosts: no valid entries, line 2")
	if server.Listings() > 0 {
		t.Error("an unchecked server was asked for its refs")
	}
	checkout(t, knowing(knownhosts.HashHostname(host)+" "+key), "")
}

func TestGivenSSHKeys(t *testing.T) {
	t.Parallel()
	server := gittest.New(t, files{"a": "1"}).ServeSSH(t)
	raw, err := ssh.ParseRawPrivateKey(server.SSHKey)
	must(t, err)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(raw, "", []byte("s3cret"))
	must(t, err)
	with := func(key []byte, passphrase string) *gitrepo.Repo {
		return isolated(t, server.URL, gitrepo.Credentials{SSHKey: key, Password: passphrase, KnownHosts: server.KnownHosts})
	}
	_, stranger := gittest.NewSSHKey(t)
	checkout(t, with(pem.EncodeToMemory(block), "s3cret"), "")
	wantRefusal(t, with(pem.EncodeToMemory(block), ""), "", "has a passphrase")
	wantRefusal(t, with(stranger, ""), "", "accepted none of the ssh keys (SHA256:")
	wantRefusal(t, with([]byte("ssh-ed25519 AAAA"), ""), "", "reading the private ssh key")
}

// sshHome gives the test a home folder with these files in ~/.ssh, and no agent.
func sshHome(t *testing.T, content secret) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	must(t, os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
	for name, data := range content {
		must(t, os.WriteFile(filepath.Join(home, ".ssh", name), data, 0o600))
	}
}

func TestUsersOwnSSHFiles(t *testing.T) {
	server := gittest.New(t, files{"a": "1"}).ServeSSH(t)
	sshHome(t, secret{"known_hosts": server.KnownHosts, "id_ed25519": server.SSHKey})
	checkout(t, open(t, server.URL, gitrepo.Options{}), "")
	wantRefusal(t, isolated(t, server.URL, gitrepo.Credentials{KnownHosts: server.KnownHosts}), "", "no ssh key")
	wantRefusal(t, isolated(t, server.URL, gitrepo.Credentials{SSHKey: server.SSHKey}), "", "is not known")

	address, err := url.Parse(server.URL)
	must(t, err)
	config := fmt.Appendf(nil, "Host localhost\n  HostName 127.0.0.1\n  Port %s\n  IdentityFile ~/.ssh/work\n", address.Port())
	sshHome(t, secret{"known_hosts": server.KnownHosts, "work": server.SSHKey, "config": config})
	checkout(t, open(t, "git@localhost:repo.git", gitrepo.Options{}), "")
}

func TestSSHAgent(t *testing.T) {
	server := gittest.New(t, files{"a": "1"}).ServeSSH(t)
	sshHome(t, secret{"known_hosts": server.KnownHosts})
	wantRefusal(t, open(t, server.URL, gitrepo.Options{}), "", "ssh-add")

	key, err := ssh.ParseRawPrivateKey(server.SSHKey)
	must(t, err)
	keyring := agent.NewKeyring()
	must(t, keyring.Add(agent.AddedKey{PrivateKey: key}))
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "agent"))
	must(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(keyring, conn) // until the client hangs up
			conn.Close()
		}
	}()
	t.Setenv("SSH_AUTH_SOCK", listener.Addr().String())
	checkout(t, open(t, server.URL, gitrepo.Options{}), "")
	wantRefusal(t, isolated(t, server.URL, gitrepo.Credentials{KnownHosts: server.KnownHosts}), "", "no ssh key")
}
