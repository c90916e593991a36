package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/gitrepo"
)

// comparedRef returns the revision that --base stands for: as in a pull
// request, the commit at which the source left it. Comparing with a base that
// has moved on would show its newer commits as undone by the source.
func (f *planFlags) comparedRef(location string) (ref string, notes []string) {
	source := f.request.source.options
	if source.Helm.Chart != "" || strings.HasPrefix(location, "oci://") {
		return f.base, nil
	}
	directComparison := fmt.Sprintf("so %s is compared as it is, and any commits that only it has show here as undone.", f.base)
	fork, err := gitrepo.FindFork(location, f.base, source.Ref)
	switch {
	case errors.Is(err, gitrepo.ErrRemote):
		return f.base, []string{"A git URL is read without its history, " + directComparison}
	case err != nil: // rendering reports a ref or a repository that is not there
		return f.base, []string{fmt.Sprintf("The history could not be read (%v), %s", err, directComparison)}
	case fork.Point == fork.Base:
		return f.base, nil
	case fork.Point == "":
		return f.base, []string{"The two revisions share no commit in this clone, which may be too shallow, " + directComparison}
	case fork.Point == fork.Head && source.Ref != "":
		// There is nothing to merge, so this previews a rollback.
		return f.base, []string{fmt.Sprintf("%s is an ancestor of the base, %s", source.Ref, directComparison)}
	}
	return fork.Point, []string{fmt.Sprintf("The base, %s, has moved on since this revision left it, and its newer commits are left out.", f.base)}
}
