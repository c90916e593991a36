package kustomize

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

var (
	remoteForm = regexp.MustCompile(`(?i)^(?:git::)?(?:(?:https?|ssh|git|file)://|[a-z][a-z0-9-]*@[^/:]+[:/]|github\.com[:/])`)
	// hostPart takes in the scheme, the user and the separator after the host.
	hostPart = regexp.MustCompile(`^(?:file://|[a-z]+://[^/]*/|[^/:]*[:/])`)
	userInfo = regexp.MustCompile(`(?i)(https?://)[^/]*@`)
	// repositoryEnds are the ways to mark where the repository ends and the path in it starts, by precedence.
	repositoryEnds = []*regexp.Regexp{
		regexp.MustCompile(`^(.*_git/[^/]*)(.*)$`),
		regexp.MustCompile(`^(.+?)//(.*)$`),
		regexp.MustCompile(`^(.*?\.git)(/.*|)$`),
	}
)

func isRemote(entry string) bool { return remoteForm.MatchString(entry) }

// withoutCredentials drops the user, the password and any query but the ref.
func withoutCredentials(entry string) string {
	if !isRemote(entry) {
		return entry
	}
	location, _, _ := strings.Cut(userInfo.ReplaceAllString(entry, "$1"), "?")
	if ref := parseRemote(entry).ref; ref != "" {
		return location + "?ref=" + ref
	}
	return location
}

// remote is a kustomization's entry that is a URL.
type remote struct {
	repository, ref, path string
	// isRepository is set when the entry cannot be the URL of a file on a web server.
	isRepository bool
}

func parseRemote(entry string) remote {
	location, query, _ := strings.Cut(strings.TrimPrefix(entry, "git::"), "?")
	if rest, ok := strings.CutPrefix(location, "github.com"); ok && rest != "" {
		location = "https://github.com/" + rest[1:]
	}
	parameters, _ := url.ParseQuery(query)
	r := remote{ref: cmp.Or(parameters.Get("ref"), parameters.Get("version"))}
	host := hostPart.FindString(location)
	rest := location[len(host):]
	if !strings.Contains(host, "://") && strings.HasSuffix(host, "/") {
		host = strings.TrimSuffix(host, "/") + ":"
	}
	for _, end := range repositoryEnds {
		if parts := end.FindStringSubmatch(rest); parts != nil {
			r.repository, r.path, r.isRepository = host+parts[1], strings.Trim(parts[2], "/"), true
			return r
		}
	}
	r.repository, r.isRepository = host+rest, !strings.HasPrefix(host, "http")
	if parts := strings.SplitN(rest, "/", 3); len(parts) == 3 && host != "file://" {
		r.repository, r.path = host+parts[0]+"/"+parts[1], parts[2]
	}
	return r
}

// fetch returns a place in a repository, or else the content of a file on a web server.
func (l *layer) fetch(ctx context.Context, entry string) (tree.Path, *content, error) {
	r := parseRemote(entry)
	location, _, _ := strings.Cut(entry, "?")
	download := func() (*content, error) {
		data, err := l.Remotes.File(ctx, entry)
		return &content{name: withoutCredentials(entry), data: data}, err
	}
	if extension := path.Ext(location); !r.isRepository && (extension == ".yaml" || extension == ".yml" || extension == ".json") {
		file, err := download()
		return tree.Path{}, file, err
	}
	top, err := l.Remotes.Repository(ctx, r.repository, r.ref)
	if err == nil {
		top, err = top.Join(r.path)
		return top, nil, err
	}
	if !r.isRepository && r.ref == "" {
		if file, downloadErr := download(); downloadErr == nil {
			return tree.Path{}, file, nil
		}
	}
	return tree.Path{}, nil, err
}
