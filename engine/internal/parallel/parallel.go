// Package parallel bounds how many requests a run has in flight.
package parallel

import (
	"iter"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// limit keeps an API server busy, and stays within its default share for one user.
const limit = 16

// Each calls do for each item, a bounded number at a time, and returns when all have ended.
// If a call panics, Each then panics in the caller's goroutine, where that can be recovered.
func Each[T any](items []T, do func(i int, item T)) {
	var group errgroup.Group
	var first atomic.Pointer[panicked]
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			defer func() {
				if recover() != nil {
					first.CompareAndSwap(nil, &panicked{string(debug.Stack())})
				}
			}()
			do(i, item)
			return nil
		})
	}
	_ = group.Wait() // no call returns an error
	if p := first.Load(); p != nil {
		panic(p)
	}
}

// Stream is Each for calls with a result. It yields the results as they come, and leaves out those that are not ok.
func Stream[T, R any](items []T, do func(item T) (result R, ok bool)) iter.Seq[R] {
	return func(yield func(R) bool) {
		results := make(chan R, len(items))
		var recovered any
		go func() {
			defer close(results)
			defer func() { recovered = recover() }()
			Each(items, func(_ int, item T) {
				if result, ok := do(item); ok {
					results <- result
				}
			})
		}()
		wanted := true
		for result := range results {
			wanted = wanted && yield(result)
		}
		if recovered != nil {
			panic(recovered)
		}
	}
}

// panicked has the stack of a call that panicked. It leaves out the panic's value, which could quote a secret.
type panicked struct{ stack string }

func (p *panicked) Error() string { return "a parallel call panicked:\n" + p.stack }

// Stack returns the stack of the call.
func (p *panicked) Stack() string { return p.stack }
