package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

// readSubmodule fetches a submodule at the commit that its parent pins.
func (n *node) readSubmodule() (*listing, error) {
	repo, err := n.checkout.submoduleRepo(n.path)
	var tree *Tree
	if err == nil {
		tree, err = repo.Checkout(n.checkout.ctx, n.hash.String())
	}
	if err != nil {
		// Do not wrap the cause. A caller would take fs.ErrNotExist to mean that an optional file is missing.
		return nil, errlist.Join(Unavailable(errors.New("the submodule "+n.path+" could not be fetched: "+err.Error())), n.checkout.ctx.Err())
	}
	return tree.root.list()
}

func (c *checkout) submoduleRepo(at string) (*Repo, error) {
	name, url, err := c.submoduleAt(at)
	if err != nil {
		return nil, err
	}
	if local, ok := c.objects.(*localRepo); ok && filepath.IsLocal(name) {
		// A clone keeps the submodules that it has fetched, which saves needing credentials.
		if kept := filepath.Join(local.gitDir, "modules", name); exists(kept) {
			return c.repo.related(&transport.Endpoint{Protocol: "file", Path: kept})
		}
	}
	if strings.HasPrefix(url, "./") || strings.HasPrefix(url, "../") {
		endpoint := *c.repo.endpoint
		endpoint.Path = path.Join(endpoint.Path, url)
		return c.repo.related(&endpoint)
	}
	if path.IsAbs(url) {
		url = "file://" + url
	}
	return c.repo.Related(url)
}

func (c *checkout) submoduleAt(at string) (name, url string, err error) {
	var data []byte
	file, err := c.root.child(".gitmodules")
	if err == nil {
		data, err = file.content()
	}
	if err == nil {
		data, err = decode.Text(data)
	}
	modules := config.New()
	if err == nil {
		err = config.NewDecoder(bytes.NewReader(data)).Decode(modules)
	}
	if err != nil {
		return "", "", fmt.Errorf(".gitmodules: %w", err)
	}
	for _, module := range modules.Section("submodule").Subsections {
		if path.Clean(module.Option("path")) == at {
			return module.Name, module.Option("url"), nil
		}
	}
	return "", "", errors.New(".gitmodules does not list it")
}
