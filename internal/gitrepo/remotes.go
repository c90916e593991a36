package gitrepo

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Remotes say where a clone came from.
type Remotes struct {
	// URLs are those of all its remotes.
	URLs  []string
	names []string
	// defaults are the remotes' default branches, as far as the clone shows them.
	defaults []string
}

// ReadRemotes reads the remotes of the work tree or the bare repository at top. It makes no request.
func ReadRemotes(top string) (Remotes, error) {
	local, err := openLocal(top)
	if err != nil {
		return Remotes{}, fmt.Errorf("%s: %w", top, err)
	}
	config, err := local.storage.Config()
	if err != nil {
		return Remotes{}, fmt.Errorf("%s: reading the git configuration: %w", top, err)
	}
	remotes := Remotes{names: slices.Sorted(maps.Keys(config.Remotes))}
	for _, name := range remotes.names {
		// The raw options hold the URLs before insteadOf has rewritten them.
		raw := config.Raw.Section("remote").Subsection(name)
		remotes.URLs = slices.Concat(remotes.URLs, config.Remotes[name].URLs, raw.OptionAll("url"), raw.OptionAll("pushurl"))
		if head, err := local.storage.Reference(plumbing.NewRemoteHEADReferenceName(name)); err == nil && head.Target() != "" {
			remotes.defaults = append(remotes.defaults, remotes.Branch(head.Target().String()))
		}
	}
	// A repository that was never cloned has only its own HEAD to go by.
	hasBranch := func(branch string) bool {
		return slices.ContainsFunc([]string{branchPrefix, "refs/remotes/origin/"}, func(prefix string) bool {
			_, err := local.storage.Reference(plumbing.ReferenceName(prefix + branch))
			return err == nil
		})
	}
	if head, err := local.storage.Reference(plumbing.HEAD); err == nil && len(remotes.defaults) == 0 && head.Target() != "" && !slices.ContainsFunc(usualDefaults, hasBranch) {
		remotes.defaults = append([]string{remotes.Branch(head.Target().String())}, usualDefaults...)
	}
	return remotes, nil
}

var usualDefaults = []string{"main", "master"}

// DefaultBranches returns the names that the default branch may have. The checkout of a CI job seldom records it.
func (r Remotes) DefaultBranches() []string {
	if len(r.defaults) == 0 {
		return usualDefaults
	}
	return r.defaults
}

// Branch returns the branch that a ref such as origin/main or refs/heads/main stands for.
func (r Remotes) Branch(ref string) string {
	for _, name := range r.names {
		for _, prefix := range []string{"refs/remotes/", "remotes/", ""} {
			if branch, ok := strings.CutPrefix(ref, prefix+name+"/"); ok {
				return branch
			}
		}
	}
	return strings.TrimPrefix(ref, branchPrefix)
}

// SameRepository reports whether two URLs or paths name one repository. It ignores what
// differs between spellings: the protocol, the user, the case, a final .git, and the port of ssh.
func SameRepository(a, b string) bool {
	first, firstPort := canonical(a)
	second, secondPort := canonical(b)
	return first == second && (firstPort == secondPort || firstPort == 0 || secondPort == 0)
}

// canonical returns the port only for http and https, where another port is likely to be another server.
func canonical(url string) (name string, httpPort int) {
	trim := func(path string) string { return strings.TrimSuffix(strings.Trim(path, "/"), ".git") }
	endpoint, err := parseURL(url, &Credentials{})
	if err != nil || endpoint.Protocol == "file" {
		return "/" + trim(strings.TrimPrefix(url, "file://")), 0
	}
	if isHTTP(endpoint) && port(endpoint) != defaultPorts[endpoint.Protocol] {
		httpPort = port(endpoint)
	}
	host, path := strings.ToLower(endpoint.Host), strings.ToLower(trim(endpoint.Path))
	// Some hosts serve ssh under another name, or lay its paths out in another way.
	host = strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(host, "ssh."), "altssh."), "www.")
	if host == "dev.azure.com" {
		path = strings.Replace(strings.TrimPrefix(path, "v3/"), "/_git/", "/", 1)
	}
	return host + "/" + strings.TrimPrefix(path, "scm/"), httpPort
}

// SameServer reports whether the credentials for one URL may be sent to the other.
func SameServer(a, b string) bool {
	first, firstErr := parseURL(a, &Credentials{})
	second, secondErr := parseURL(b, &Credentials{})
	return firstErr == nil && secondErr == nil && sameServer(first, second)
}

// WithoutCredentials returns a URL of any scheme without its user and password.
func WithoutCredentials(url string) string {
	rest, _, _ := cutUserInfo(url)
	return rest
}
