package revisions

import (
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
)

// Identity is the same for the https and ssh addresses of one repository. It
// holds no credentials, and is empty for what is not an address.
func Identity(url string) string {
	endpoint, err := transport.NewEndpoint(url)
	if err != nil || endpoint.Host == "" {
		return ""
	}
	path := strings.TrimSuffix(strings.Trim(endpoint.Path, "/"), ".git")
	return strings.ToLower(endpoint.Host + "/" + path)
}
