package gitrepo

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
)

var (
	withScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)
	// scpLike is user@host:path, or host.domain:path. A bare word before a colon is more likely a file name.
	scpLike = regexp.MustCompile(`^([\w.+-]+@[\w.-]+|[\w-]+(\.[\w-]+)+):[^\\]`)
	// slashInPassword matches user:pass/word@host, which would otherwise be read as a host, a port and a path.
	slashInPassword = regexp.MustCompile(`(?s)^https?://[^/]*:[^/]*/.*@`)

	defaultPorts = map[string]int{"http": 80, "https": 443, "ssh": 22, "git": 9418, "file": 0}
)

// IsURL reports whether a location names a git repository by URL, and not a file or folder.
func IsURL(location string) bool {
	return withScheme.MatchString(location) || scpLike.MatchString(location)
}

// parseURL moves any credentials in the URL to credentials, unless that has its own.
// Its errors never quote the URL, which may hold a password.
func parseURL(raw string, credentials *Credentials) (*transport.Endpoint, error) {
	raw, user, password := cutUserInfo(strings.TrimSpace(raw))
	endpoint, err := transport.NewEndpoint(raw)
	if err != nil || !IsURL(raw) || (endpoint.Host == "") != (endpoint.Protocol == "file") || slashInPassword.MatchString(raw) {
		return nil, errors.New("the git URL is not valid: write https://HOST/PATH, ssh://USER@HOST/PATH, USER@HOST:PATH or file:///PATH, " +
			"and percent-encode any / in a password")
	}
	if endpoint.Protocol == "git+ssh" {
		endpoint.Protocol = "ssh"
	}
	if _, known := defaultPorts[endpoint.Protocol]; !known {
		return nil, fmt.Errorf("%s:// is not a git URL: use https, http, ssh, git or file", endpoint.Protocol)
	}
	if isHTTP(endpoint) {
		if strings.ContainsAny(endpoint.Path, "?#") {
			return nil, errors.New("the git URL has a ? or # part: give the ref and the path on their own")
		}
		endpoint.Path = strings.TrimSuffix(endpoint.Path, "/")
		credentials.Username = cmp.Or(credentials.Username, user)
		credentials.Password = cmp.Or(credentials.Password, password)
	} else if user != "" {
		endpoint.User = user
	}
	return endpoint, nil
}

// cutUserInfo is more lenient than net/url, which refuses passwords that git takes, such as one with a ^.
func cutUserInfo(raw string) (rest, user, password string) {
	scheme := withScheme.FindString(raw)
	authority, _, _ := strings.Cut(raw[len(scheme):], "/")
	at := strings.LastIndex(authority, "@")
	if scheme == "" || at < 0 {
		return raw, "", ""
	}
	user, password, _ = strings.Cut(authority[:at], ":")
	return scheme + raw[len(scheme)+at+1:], unescape(user), unescape(password)
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func displayURL(e *transport.Endpoint) string {
	if e.Protocol == "ssh" && !strings.HasPrefix(e.Path, "/") && port(e) == defaultPorts["ssh"] {
		return strings.TrimPrefix(e.User+"@", "@") + e.Host + ":" + e.Path
	}
	if e.Protocol == "file" {
		return "file://" + e.Path
	}
	return e.String()
}

func isHTTP(e *transport.Endpoint) bool { return e.Protocol == "http" || e.Protocol == "https" }

func port(e *transport.Endpoint) int { return cmp.Or(e.Port, defaultPorts[e.Protocol]) }

func address(e *transport.Endpoint) string {
	return net.JoinHostPort(strings.Trim(e.Host, "[]"), strconv.Itoa(port(e)))
}

func sameServer(a, b *transport.Endpoint) bool {
	return a.Protocol == b.Protocol && strings.EqualFold(address(a), address(b))
}
