// Package errlist collects several errors into one, which prints them one to a line.
// errors.Is and errors.As find each error of a list.
package errlist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"
)

// Join returns the errors that are not nil as one error, or nil if there are none.
func Join(errs ...error) error {
	return collect(errs, func(errs []error) string {
		lines := make([]string, len(errs))
		for i, err := range errs {
			lines[i] = err.Error()
		}
		return strings.Join(lines, "\n")
	})
}

// WithHeading is like Join, but it indents two or more errors under a heading.
// The heading is a format that takes their number, such as "%d objects have errors".
func WithHeading(heading string, errs []error) error {
	return collect(errs, func(errs []error) string {
		var text strings.Builder
		fmt.Fprintf(&text, heading+":", len(errs))
		for _, err := range errs {
			text.WriteString("\n  " + strings.ReplaceAll(err.Error(), "\n", "\n    "))
		}
		return text.String()
	})
}

// collect does not use multierror.Append, which would flatten a nested list and drop its heading.
func collect(errs []error, format multierror.ErrorFormatFunc) error {
	errs = slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil })
	if len(errs) == 1 {
		return errs[0]
	}
	return (&multierror.Error{Errors: errs, ErrorFormat: format}).ErrorOrNil()
}
