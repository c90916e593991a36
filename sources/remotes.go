package sources

import (
	"context"
	"errors"
	"fmt"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
	"github.com/gitopsctl/gitopsctl/sources/internal/web"
)

const maxRemotes = 200

var errRemoteBases = errors.New("remote bases are not allowed here; copy the files into the repository, or allow remote bases")

// remotes fetches what kustomizations name outside the source. Each URL is fetched once in a render.
type remotes struct {
	options Options
	web     *web.Client
	// repo is the source's own repository, or nil if the source is not read from git.
	repo *gitrepo.Repo

	trees map[[2]string]tree.Path
	files map[string][]byte
}

func (s *source) newRemotes() *remotes { return &remotes{options: s.options, web: s.web} }

func (r *remotes) checkAllowed() error {
	if r.options.Restricted && !r.options.AllowRemoteBases {
		return errRemoteBases
	}
	if len(r.trees)+len(r.files) >= maxRemotes {
		return fmt.Errorf("the source names more than the limit of %d remote bases", maxRemotes)
	}
	if r.trees == nil {
		r.trees, r.files = map[[2]string]tree.Path{}, map[string][]byte{}
	}
	return nil
}

func (r *remotes) Repository(ctx context.Context, url, ref string) (tree.Path, error) {
	if top, ok := r.trees[[2]string{url, ref}]; ok {
		return top, nil
	}
	if err := r.checkAllowed(); err != nil {
		return tree.Path{}, err
	}
	open := func(url string) (*gitrepo.Repo, error) {
		return gitrepo.Open(url, gitrepo.Options{CacheDir: r.options.CacheDir, Isolated: r.options.Restricted})
	}
	if r.repo != nil {
		open = r.repo.Related
	}
	repo, err := open(url)
	if err != nil {
		return tree.Path{}, err
	}
	files, err := repo.Checkout(ctx, ref)
	if err != nil {
		return tree.Path{}, err
	}
	top := tree.New(files, repo.URL()+"//")
	r.trees[[2]string{url, ref}] = top
	return top, nil
}

func (r *remotes) File(ctx context.Context, url string) ([]byte, error) {
	if data, ok := r.files[url]; ok {
		return data, nil
	}
	if err := r.checkAllowed(); err != nil {
		return nil, err
	}
	data, err := r.web.Get(ctx, url, tree.MaxFileSize)
	if err == nil {
		r.files[url] = data
	}
	return data, err
}
