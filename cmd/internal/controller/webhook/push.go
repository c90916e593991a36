package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/revisions"
)

// signed checks GitHub's or Gitea's HMAC of the body, or GitLab's token.
func signed(header http.Header, body, token []byte) bool {
	if len(token) == 0 {
		return false
	}
	sign := func(content []byte) string {
		mac := hmac.New(sha256.New, token)
		mac.Write(content)
		return hex.EncodeToString(mac.Sum(nil))
	}
	equal := func(name, want string) bool { return hmac.Equal([]byte(header.Get(name)), []byte(want)) }
	// Of a form, GitHub signs the body and Gitea the payload.
	return equal("X-Hub-Signature-256", "sha256="+sign(body)) || equal("X-Gitea-Signature", sign(payloadOf(body))) ||
		equal("X-Gitlab-Token", string(token))
}

// payloadOf returns the JSON in a body. A git host can be set to send that as a field of a form.
func payloadOf(body []byte) []byte {
	if encoded, isForm := strings.CutPrefix(string(body), "payload="); isForm {
		if decoded, err := url.QueryUnescape(encoded); err == nil {
			return []byte(decoded)
		}
	}
	return body
}

func isPush(header http.Header) bool {
	return header.Get("X-GitHub-Event") == "push" || header.Get("X-Gitea-Event") == "push" ||
		slices.Contains([]string{"Push Hook", "Tag Push Hook"}, header.Get("X-Gitlab-Event"))
}

// push is only a hint of where to look: commits always come from git itself.
type push struct {
	Repository struct {
		CloneURL string `json:"clone_url"`
		SSHURL   string `json:"ssh_url"`
	}
	Project struct {
		HTTPURL string `json:"git_http_url"`
		SSHURL  string `json:"git_ssh_url"`
	}
	Commits []struct{ Added, Modified, Removed []string }
}

func parsePush(body []byte) (*push, error) {
	var p push
	if json.Unmarshal(payloadOf(body), &p) != nil || len(p.repositories()) == 0 {
		return nil, errors.New("the body is not a push that names a repository")
	}
	return &p, nil
}

func (p *push) repositories() []string {
	var identities []string
	for _, address := range []string{p.Repository.CloneURL, p.Repository.SSHURL, p.Project.HTTPURL, p.Project.SSHURL} {
		if identity := revisions.Identity(address); identity != "" {
			identities = append(identities, identity)
		}
	}
	return identities
}

// touchedPaths has each changed file and the folders above it, as absolute paths.
func (p *push) touchedPaths() map[string]bool {
	touched := map[string]bool{}
	for _, commit := range p.Commits {
		for _, file := range slices.Concat(commit.Added, commit.Modified, commit.Removed) {
			for name := path.Join("/", file); !touched[name]; name = path.Dir(name) {
				touched[name] = true
			}
		}
	}
	return touched
}
