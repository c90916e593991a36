package revisions

import (
	"context"
	"io/fs"
	"time"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
)

const fetchTimeout = 2 * time.Minute

// Remote is a git repository and the data of its Secret.
type Remote struct {
	URL         string
	Credentials map[string][]byte
}

// open also returns warnings about the parts of the Secret that are not used.
func (r Remote) open() (*gitrepo.Repo, []string, error) {
	var options gitrepo.Options
	var warnings []string
	if r.Credentials != nil {
		var err error
		if options.Credentials, warnings, err = gitrepo.CredentialsFromSecret(r.Credentials); err != nil {
			return nil, nil, err
		}
	}
	options.Isolated = true
	repo, err := gitrepo.Open(r.URL, options)
	return repo, warnings, err
}

// Tree fetches the files of a commit.
func (r Remote) Tree(ctx context.Context, commit string) (fs.FS, error) {
	repo, _, err := r.open()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	return repo.Checkout(ctx, commit)
}
