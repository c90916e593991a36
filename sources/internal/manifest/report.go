package manifest

import (
	"fmt"
	"strings"

	"github.com/hashicorp/go-multierror"
)

// Warning is something about the source that its author should know.
type Warning struct {
	Origin  Origin
	Message string
}

// Report gathers the faults of a render, so that all are told at once. A file
// that is read twice is reported once.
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
func (r *Report) Err() error {
	switch len(r.errors) {
	case 0:
		return nil
	case 1:
		return r.errors[0]
	}
	return &multierror.Error{Errors: r.errors, ErrorFormat: func(errs []error) string {
		var text strings.Builder
		fmt.Fprintf(&text, "the source has %d problems:", len(errs))
		for _, err := range errs {
			text.WriteString("\n  " + strings.ReplaceAll(err.Error(), "\n", "\n    "))
		}
		return text.String()
	}}
}
