package fetch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
	"github.com/gitopsctl/gitopsctl/internal/mirror"
	"github.com/gitopsctl/gitopsctl/sources/internal/tree"
)

// MirroredDirectory reads a directory that stands for a repository or an artifact, whatever its ref.
type MirroredDirectory struct{ Path, Ref string }

// PlainMirror returns the mirror of a git URL, if that is a directory and not a git repository.
func PlainMirror(url, ref string, mirrors mirror.Rules) (MirroredDirectory, bool) {
	place, _ := mirrors.FindRepository(url) // opening the repository reports the error
	_, noGit := os.Stat(filepath.Join(place.Path, ".git"))
	return MirroredDirectory{Path: place.Path, Ref: ref}, place.Path != "" && noGit != nil && !gitrepo.IsBare(place.Path)
}

// Open returns the top of the directory. Nothing outside it can be read.
func (d MirroredDirectory) Open(prefix string) (Files, error) {
	if info, err := os.Stat(d.Path); err != nil || !info.IsDir() {
		return Files{}, gitrepo.Unavailable(fmt.Errorf("its mirror, %s, is not a directory", d.Path))
	}
	return Files{Root: tree.New(os.DirFS(d.Path), prefix), IgnoredRef: cmp.Or(d.Ref, "HEAD")}, nil
}

// Fetch implements Fetcher.
func (d MirroredDirectory) Fetch(context.Context) (Content, error) { return d.Open("") }
