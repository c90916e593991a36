//go:build !linux

package isolation

import "fmt"

// Run needs Linux.
func Run(Job) (code int, err error) { return 0, fmt.Errorf("%w: it needs Linux", ErrUnavailable) }
