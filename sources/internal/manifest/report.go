package manifest

import (
	"fmt"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

// Warning is something about the source that its author should know.
type Warning struct {
	Origin  Origin
	Message string
}

// Report collects the errors and warnings of a render, so that the user sees them
// all at once. Repeated messages are dropped.
type Report struct {
	Warnings []Warning
	errors   []error
	failures int
	seen     map[string]bool
}

// Warn records a warning.
func (r *Report) Warn(origin Origin, format string, args ...any) {
	warning := Warning{Origin: origin, Message: fmt.Sprintf(format, args...)}
	if r.isNew(origin.String() + ": " + warning.Message) {
		r.Warnings = append(r.Warnings, warning)
	}
}

// Fail records an error, and reports whether there was one.
func (r *Report) Fail(err error) bool {
	if err == nil {
		return false
	}
	r.failures++
	if r.isNew(err.Error()) {
		r.errors = append(r.errors, err)
	}
	return true
}

// Failures counts the errors so far, repeats included.
func (r *Report) Failures() int { return r.failures }

func (r *Report) isNew(text string) bool {
	if r.seen[text] {
		return false
	}
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	r.seen[text] = true
	return true
}

// Err returns all the errors as one, or nil.
func (r *Report) Err() error { return errlist.WithHeading("the source has %d problems", r.errors) }
