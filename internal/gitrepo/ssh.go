package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/gitopsctl/gitopsctl/internal/cachedir"
	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

// sshConnection runs git-upload-pack over ssh.
type sshConnection struct {
	repo   *Repo
	client *ssh.Client
	stdin  io.Writer
	stdout io.Reader
	// stderr receives the server's standard error, once that has ended.
	stderr      chan []byte
	requestSent bool
}

func (r *Repo) connectSSH(ctx context.Context) (connection, error) {
	settings := sshSettings{address: address(r.endpoint), user: r.endpoint.User}
	if !r.options.Isolated {
		settings = userSSHSettings(r.endpoint)
	}
	hosts, err := r.knownHosts(settings.knownHostsFiles)
	if err != nil {
		return nil, err
	}
	keys, closeAgent, err := r.sshKeys(settings.keyFiles)
	if err != nil {
		return nil, err
	}
	defer closeAgent()
	conn, err := r.tunnel(ctx, settings.address)
	if err != nil {
		return nil, err
	}
	secured, channels, requests, err := ssh.NewClientConn(conn, settings.address, &ssh.ClientConfig{
		User: cmp.Or(settings.user, "git"),
		Auth: []ssh.AuthMethod{ssh.PublicKeys(keys...)},
		// Ask for a type of host key that known_hosts has. Otherwise the server's preferred type would look like a
		// changed key.
		HostKeyAlgorithms: hosts.HostKeyAlgorithms(settings.address),
		HostKeyCallback:   checkHostKey(hosts),
	})
	if err != nil {
		if strings.Contains(err.Error(), "unable to authenticate") { // the library has no error value for it
			return nil, fmt.Errorf("the server accepted none of the ssh keys (%s): add one to the repository as a deploy key", fingerprints(keys))
		}
		return nil, err
	}
	c := &sshConnection{repo: r, client: ssh.NewClient(secured, channels, requests), stderr: make(chan []byte, 1)}
	if err := c.start(); err != nil {
		c.client.Close()
		return nil, err
	}
	return c, nil
}

func (c *sshConnection) start() error {
	session, err := c.client.NewSession()
	if err != nil {
		return err
	}
	// These fail only on a session that has started.
	c.stdin, _ = session.StdinPipe()
	c.stdout, _ = session.StdoutPipe()
	stderr, _ := session.StderrPipe()
	go func() {
		text, _ := io.ReadAll(io.LimitReader(stderr, maxServerMessage))
		c.stderr <- text
		close(c.stderr)
		_, _ = io.Copy(io.Discard, stderr)
	}()
	path := c.repo.endpoint.Path
	if strings.HasPrefix(path, "-") {
		return errors.New("the repository's path may not start with a dash")
	}
	if strings.HasPrefix(path, "/~") {
		path = path[1:] // git's way to write a home folder in a URL
	}
	return session.Start(uploadPack + " '" + strings.ReplaceAll(path, "'", `'\''`) + "'")
}

func (c *sshConnection) Read(p []byte) (int, error) {
	n, err := c.stdout.Read(p)
	// If the server hangs up before a request is sent, it has refused access.
	if errors.Is(err, io.EOF) && !c.requestSent {
		return n, fmt.Errorf("the server hung up%s", c.repo.quoteServer(<-c.stderr))
	}
	return n, err
}

func (c *sshConnection) send(_ context.Context, request []byte) error {
	c.requestSent = true
	_, err := c.stdin.Write(request)
	return err
}

func (c *sshConnection) Close() error {
	if !c.requestSent {
		_, _ = io.WriteString(c.stdin, flushPacket)
	}
	return c.client.Close()
}

func (r *Repo) knownHosts(userFiles []string) (*knownhosts.HostKeyDB, error) {
	files := slices.DeleteFunc(userFiles, func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	})
	if given := r.options.Credentials.KnownHosts; len(given) > 0 {
		text, err := decode.CredentialText(given)
		if err != nil {
			return nil, decode.InFile("known_hosts", err)
		}
		// The library reads only files, and the cache may be the one place that we can write to.
		cache, err := r.cache()
		if err != nil {
			return nil, err
		}
		file, err := cachedir.CreateTemp(cache.dir)
		if err != nil {
			return nil, err
		}
		defer os.Remove(file.Name())
		_, err = file.Write(text)
		if err := errlist.Join(err, file.Close()); err != nil {
			return nil, err
		}
		hosts, err := knownhosts.NewDB(file.Name())
		if err != nil {
			return nil, errors.New(strings.ReplaceAll(err.Error(), file.Name(), "known_hosts"))
		}
		return hosts, nil
	}
	return knownhosts.NewDB(files...)
}

func checkHostKey(hosts *knownhosts.HostKeyDB) ssh.HostKeyCallback {
	return func(address string, _ net.Addr, key ssh.PublicKey) error {
		// The host is checked by name: behind a proxy, the address is the proxy's.
		err := hosts.HostKeyCallback()(address, &net.TCPAddr{}, key)
		switch {
		case knownhosts.IsHostUnknown(err):
			return fmt.Errorf("the host key of %s is not known: check that its fingerprint should be %s, then add this line to known_hosts: %s",
				address, ssh.FingerprintSHA256(key), knownhosts.Line([]string{address}, key))
		case knownhosts.IsHostKeyChanged(err):
			return fmt.Errorf("the host key of %s has changed, to %s: someone may be in between, so ask its operator before you update known_hosts",
				address, ssh.FingerprintSHA256(key))
		}
		return err
	}
}

// sshKeys returns the key that was given, or else the user's own: the agent's, then those in files.
func (r *Repo) sshKeys(userFiles []string) (keys []ssh.Signer, closeAgent func(), err error) {
	closeAgent = func() {}
	if given := r.options.Credentials; len(given.SSHKey) > 0 {
		key, err := parseSSHKey(given.SSHKey, given.Password)
		return []ssh.Signer{key}, closeAgent, err
	}
	if r.options.Isolated {
		return nil, nil, errors.New("no ssh key: give a private key, as identity in the Secret")
	}
	if conn, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
		closeAgent = func() { conn.Close() }
		keys, _ = agent.NewClient(conn).Signers() // If the agent fails, the key files are still tried.
	}
	for _, file := range userFiles {
		data, _ := os.ReadFile(file) // most of the default names do not exist
		if key, err := parseSSHKey(data, r.options.Credentials.Password); err == nil {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		closeAgent()
		return nil, nil, errors.New("no ssh key: give a private key, or load one into the agent with ssh-add")
	}
	return keys, closeAgent, nil
}

func parseSSHKey(data []byte, passphrase string) (ssh.Signer, error) {
	data, err := decode.CredentialText(data)
	if err != nil {
		return nil, fmt.Errorf("reading the private ssh key: %w", err)
	}
	key, err := ssh.ParsePrivateKey(data)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if passphrase == "" {
			return nil, errors.New("the ssh key has a passphrase: give it as the password, or use the ssh agent")
		}
		key, err = ssh.ParsePrivateKeyWithPassphrase(data, []byte(passphrase))
	}
	if err != nil {
		return nil, fmt.Errorf("reading the private ssh key: %w", err)
	}
	return key, nil
}

func fingerprints(keys []ssh.Signer) string {
	var all []string
	for _, key := range keys {
		all = append(all, ssh.FingerprintSHA256(key.PublicKey()))
	}
	return strings.Join(all, ", ")
}
