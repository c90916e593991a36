package gitrepo

import (
	"errors"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"
)

// ErrUnavailable matches the error for content that a commit has, and that could not be read. Such an error is no fault of the commit.
var ErrUnavailable = errors.New("the source is unavailable")

// ErrMissingObject matches those among them for which the clone is to blame.
var ErrMissingObject = errors.New("is missing, as in a partial clone; clone again without --filter")

var errSHA256 = errors.New("the repository uses SHA-256 object names, which are not supported; use one made with git init --object-format=sha1")

// Unavailable makes an error match ErrUnavailable, and keeps its text.
func Unavailable(err error) error { return unavailable{err} }

type unavailable struct{ error }

func (u unavailable) Is(target error) bool { return target == ErrUnavailable }
func (u unavailable) Unwrap() error        { return u.error }

// unreadable explains an error from the store of a node's objects. It returns nil for nil.
func (n *node) unreadable(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, plumbing.ErrObjectNotFound):
		return Unavailable(fmt.Errorf("git object %s %w", n.hash, ErrMissingObject))
	}
	// Do not wrap the cause. A caller would take fs.ErrNotExist to mean that an optional file is missing.
	return Unavailable(errors.New(err.Error()))
}
