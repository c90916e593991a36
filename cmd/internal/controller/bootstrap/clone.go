package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

// listsFile matches FileName outside a comment.
var listsFile = regexp.MustCompile(`(?m)^[^#\n]*` + regexp.QuoteMeta(FileName))

// Clone is a temporary checkout. It is made with the user's own git, so that their credentials, identity
// and signing key apply. The cluster then never needs credentials that can write.
type Clone struct {
	files *os.Root
	// file is the path of the controller's manifests.
	file string
}

// NewClone checks out a branch, or the default one. folder is where the manifests belong. The caller must call Remove.
func NewClone(ctx context.Context, url, branch, folder string) (*Clone, error) {
	dir, err := os.MkdirTemp("", "gitopsctl-bootstrap-")
	if err != nil {
		return nil, err
	}
	c := &Clone{file: path.Join(path.Clean("/" + folder)[1:], FileName)}
	if c.files, err = os.OpenRoot(dir); err != nil {
		return nil, errlist.Join(err, os.Remove(dir))
	}
	args := []string{"clone", "--quiet", "--depth=1"}
	if branch != "" {
		args = append(args, "--branch="+branch)
	}
	if err := c.git(ctx, append(args, "--", url, ".")...); err != nil {
		return nil, errlist.Join(err, c.Remove())
	}
	return c, nil
}

// Remove deletes the checkout.
func (c *Clone) Remove() error { return errlist.Join(c.files.Close(), os.RemoveAll(c.files.Name())) }

// File is the path of the controller's manifests, from the top of the repository.
func (c *Clone) File() string { return c.file }

// Manifests returns the content of File, or nil if there is none yet. It fails if a sync of the folder would not read that file.
func (c *Clone) Manifests() ([]byte, error) {
	folder := path.Dir(c.file)
	if _, err := c.files.Stat(path.Join(folder, "Chart.yaml")); err == nil {
		return nil, fmt.Errorf("%s is a chart, so %s would not be read; give --path a folder of manifests", folder, FileName)
	}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		name = path.Join(folder, name)
		// A namespace or a prefix in that file would also reach the controller, so its owner must be the one to add it.
		if text, err := c.files.ReadFile(name); err == nil && !listsFile.Match(text) {
			return nil, fmt.Errorf("%s does not list %s; add it to resources, or give --path a folder of its own", name, FileName)
		}
	}
	data, err := c.files.ReadFile(c.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Push commits the manifests, and pushes them.
func (c *Clone) Push(ctx context.Context, manifests []byte) error {
	if err := errlist.Join(c.files.MkdirAll(path.Dir(c.file), 0o755), c.files.WriteFile(c.file, manifests, 0o644)); err != nil {
		return err
	}
	for _, args := range [][]string{{"add", "--", c.file}, {"commit", "--quiet", "--message=Add the gitopsctl controller"}, {"push", "--quiet", "origin", "HEAD"}} {
		if err := c.git(ctx, args...); err != nil {
			return fmt.Errorf("%w\nIf you cannot push, save the output of bootstrap --export as %s, merge it, and run bootstrap again", err, c.file)
		}
	}
	return nil
}

func (c *Clone) git(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = c.files.Name(), append(os.Environ(), "GIT_LITERAL_PATHSPECS=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(string(output)))
	}
	return nil
}
