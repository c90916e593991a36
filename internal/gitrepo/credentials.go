package gitrepo

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/redact"
)

// Credentials are what it takes to reach one server and to trust it.
type Credentials struct {
	// Password is a password or a token over https, and SSHKey's passphrase over ssh.
	Username, Password string
	BearerToken        string
	SSHKey             []byte
	// KnownHosts is in OpenSSH's format. It takes the place of the user's own files.
	KnownHosts []byte
	// CA is trusted as well as the system's authorities. It, ClientCert and ClientKey are PEM.
	CA, ClientCert, ClientKey []byte
	// Proxy is an http, https or socks5 URL. NoProxy lists exceptions, as NO_PROXY does.
	Proxy, NoProxy string
}

// withoutIdentity keeps what finds and checks a server, and drops what proves who we are.
func (c Credentials) withoutIdentity() Credentials {
	return Credentials{KnownHosts: c.KnownHosts, CA: c.CA, Proxy: c.Proxy, NoProxy: c.NoProxy}
}

// teach gives a scrubber each secret that a server or a library could echo.
func (c Credentials) teach(scrubber *redact.Scrubber) {
	scrubber.Add(c.Password)
	scrubber.Add(c.BearerToken)
	if c.Password == "" {
		scrubber.Add(c.Username) // https://TOKEN@host is a common way to pass one
	}
	if user, password := c.basic(); user != "" {
		scrubber.Add(user + ":" + password)
	}
	_, _, proxyPassword := cutUserInfo(c.Proxy)
	scrubber.Add(proxyPassword)
}

// basic returns what goes in a Basic header. Hosts take any user name with a token, but not none.
func (c Credentials) basic() (user, password string) {
	if c.Password == "" {
		return c.Username, ""
	}
	return cmp.Or(c.Username, "git"), c.Password
}

// TLSConfig trusts the CA as well as the system's authorities, and presents the client certificate.
func (c Credentials) TLSConfig() (*tls.Config, error) {
	config := &tls.Config{}
	if len(c.CA) > 0 {
		if config.RootCAs, _ = x509.SystemCertPool(); config.RootCAs == nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(plainText(c.CA)) {
			return nil, errors.New("the CA (ca.crt) holds no PEM certificate")
		}
	}
	if len(c.ClientCert) > 0 || len(c.ClientKey) > 0 {
		pair, err := tls.X509KeyPair(plainText(c.ClientCert), plainText(c.ClientKey))
		if err != nil {
			return nil, errors.New("the client certificate and its key (tls.crt and tls.key) are not a PEM pair")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// CredentialsFromSecret reads the data of a Secret in Flux's layout or Argo CD's.
// No data is no credentials. The warnings name settings that have no effect here.
func CredentialsFromSecret(data map[string][]byte) (_ Credentials, warnings []string, _ error) {
	file := func(keys ...string) []byte {
		for _, key := range keys {
			if len(data[key]) > 0 {
				return data[key]
			}
		}
		return nil
	}
	c := Credentials{
		Username: line(data["username"]), Password: line(data["password"]), BearerToken: line(data["bearerToken"]),
		SSHKey: file("identity", "sshPrivateKey", "ssh-privatekey"), KnownHosts: file("known_hosts", "ssh_known_hosts"),
		CA: file("ca.crt", "caFile"), ClientCert: file("tls.crt", "tlsClientCertData"), ClientKey: file("tls.key", "tlsClientCertKey"),
		Proxy: line(data["proxy"]), NoProxy: line(data["noProxy"]),
	}
	if line(data["insecure"]) == "true" || line(data["insecureIgnoreHostKey"]) == "true" {
		warnings = append(warnings, "insecure is ignored, and the server is always checked: add ca.crt or known_hosts to the Secret")
	}
	if line(data["enableLfs"]) == "true" {
		warnings = append(warnings, "enableLfs is ignored: a file kept in Git LFS cannot be read")
	}
	identified := c.Username != "" || c.Password != "" || c.BearerToken != "" || c.SSHKey != nil || c.ClientCert != nil
	switch {
	case !identified && file("githubAppPrivateKey") != nil:
		return Credentials{}, nil, errors.New("GitHub App credentials are not supported: use a deploy key (identity) or a token (password)")
	case len(data) > 0 && !identified && c.CA == nil && c.KnownHosts == nil && c.Proxy == "" && file("url") == nil:
		return Credentials{}, nil, fmt.Errorf("the Secret holds no git credentials: its keys are %q, and not username and password, bearerToken, identity or ca.crt",
			slices.Sorted(maps.Keys(data)))
	}
	return c, warnings, nil
}

// ProxyFromSecret reads Flux's proxy Secret, as a value for Credentials.Proxy.
func ProxyFromSecret(data map[string][]byte) (string, error) {
	proxy, err := parseProxy(line(data["address"]))
	if err != nil {
		return "", fmt.Errorf("the Secret's address: %w", err)
	}
	if user := line(data["username"]); user != "" {
		proxy.User = url.UserPassword(user, line(data["password"]))
	}
	return proxy.String(), nil
}

// line drops what an editor, or echo without -n, puts around a value.
func line(value []byte) string {
	return strings.TrimRight(string(plainText(value)), "\n")
}
