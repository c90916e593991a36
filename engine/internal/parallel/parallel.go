// Package parallel bounds how many requests a run has in flight.
package parallel

import "golang.org/x/sync/errgroup"

// limit keeps an API server busy, and stays within its default share for one user.
const limit = 16

// Each calls do for each item, a bounded number at a time, and returns when all have ended.
func Each[T any](items []T, do func(i int, item T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			do(i, item)
			return nil
		})
	}
	_ = group.Wait() // no call returns an error
}
