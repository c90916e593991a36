// Command accuracy measures the forecast against real drains. It builds seeded
// random clusters side by side in a sandbox, asks the gitopsctl binary about
// each, drains it through the Eviction API, and prints the confusion table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

const (
	// perSandbox keeps each sandbox small, however many clusters are asked for.
	perSandbox = 50
	atOnce     = 16
)

func main() {
	binary := flag.String("binary", "bin/gitopsctl", "the gitopsctl to measure")
	clusters := flag.Int("clusters", 100, "number of clusters")
	seed := flag.Int("seed", 1, "seed of the first cluster; the others count up from it")
	keep := flag.String("keep", "", "a folder in which to save the forecast and the state of each cluster")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := measure(ctx, settings{binary: *binary, keep: *keep}, *seed, *clusters)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "accuracy:", err)
		os.Exit(1)
	}
}

type settings struct{ binary, keep string }

func measure(ctx context.Context, s settings, firstSeed, clusters int) error {
	if clusters < 1 {
		return errors.New("-clusters must be at least 1")
	}
	results := make([]result, clusters)
	for from := 0; from < clusters; from += perSandbox {
		if err := fill(ctx, s, firstSeed+from, results[from:min(from+perSandbox, clusters)]); err != nil {
			return err
		}
	}
	return report(os.Stdout, results)
}

// fill runs one sandbox's share of the clusters.
func fill(ctx context.Context, s settings, firstSeed int, results []result) (err error) {
	l, err := startHarness(ctx, s)
	if err != nil {
		return err
	}
	defer func() { err = errlist.Join(err, l.stop()) }()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := range results {
		group.Go(func() (err error) {
			if results[i], err = l.try(ctx, generate(firstSeed+i)); err != nil {
				return fmt.Errorf("seed %d: %w", firstSeed+i, err)
			}
			fmt.Fprintln(os.Stderr, results[i])
			return nil
		})
	}
	return group.Wait()
}
