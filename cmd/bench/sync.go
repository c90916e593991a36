package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/programs"
)

// sync leaves out the last wait for health, since none of the peers waits.
func (b *bench) sync(u unit) []string {
	return []string{b.binary, "sync", u.dir, "--name", u.name, "--wait=false", "--timeout=1h"}
}

// syncRow measures a first sync, one with nothing changed and one with one change, beside the peers.
func (b *bench) syncRow(ctx context.Context) error {
	u, unitErr := b.writeUnit("apps", b.objects, 1)
	kubectl, kubectlErr := programs.Path(ctx, "kubectl")
	self, selfErr := os.Executable()
	if err := errors.Join(unitErr, kubectlErr, selfErr); err != nil {
		return err
	}
	ours := func() error {
		return b.withCluster(ctx, func(c *cluster) error {
			return errors.Join(
				b.firstAndUnchanged(ctx, c, "gitopsctl sync", b.sync(u)),
				b.measure(ctx, c, "unchanged: gitopsctl plan", b.binary, "plan", u.dir, "--name", u.name, "--detailed-exitcode"),
				u.writeApp(0, 0, "second"),
				b.measure(ctx, c, "one changed: gitopsctl sync", b.sync(u)...),
				u.writeApp(0, 0, "first"))
		})
	}
	peer := func(name string, command ...string) func() error {
		return func() error {
			return b.withCluster(ctx, func(c *cluster) error { return b.firstAndUnchanged(ctx, c, name, command) })
		}
	}
	err := b.alternate(ours,
		peer("Flux", self, peerCommand, "flux", u.dir),
		peer("kubectl", kubectl, "apply", "--server-side", "-f", u.dir),
		peer("bare", self, peerCommand, "bare", u.dir))
	if err != nil {
		return err
	}

	r := &b.results
	r.atLeast("first sync: times as fast as Flux", r.timeRatio("first: Flux", "first: gitopsctl sync"), 2)
	r.atLeast("first sync: times as fast as kubectl", r.timeRatio("first: kubectl", "first: gitopsctl sync"), 1.5)
	r.atMost("first sync: times as long as a bare dry run and write", r.timeRatio("first: gitopsctl sync", "first: bare"), 1.3)
	for _, name := range []string{"unchanged: gitopsctl sync", "unchanged: gitopsctl plan"} {
		r.atLeast(name+": times as fast as Flux", r.timeRatio("unchanged: Flux", name), 8)
		r.atLeast(name+": times as fast as kubectl", r.timeRatio("unchanged: kubectl", name), 10)
		r.atMost(name+": writes to the objects", r.median(name).writes, 0)
		r.atMost(name+": requests", r.median(name).requests, 49)
	}
	r.atMost("one changed: times as long as unchanged", r.timeRatio("one changed: gitopsctl sync", "unchanged: gitopsctl sync"), 1.3)
	return nil
}

func (b *bench) firstAndUnchanged(ctx context.Context, c *cluster, name string, command []string) error {
	if err := b.measure(ctx, c, "first: "+name, command...); err != nil {
		return err
	}
	return b.measure(ctx, c, "unchanged: "+name, command...)
}

// scaleRow measures a unit ten times the size, and a small unit in the cluster that holds it.
func (b *bench) scaleRow(ctx context.Context) error {
	base, baseErr := b.writeUnit("base", b.objects, 1)
	large, largeErr := b.writeUnit("large", 10*b.objects, b.namespaces)
	small, smallErr := b.writeUnit("small", 3*objectsPerApp, 1)
	if err := errors.Join(baseErr, largeErr, smallErr); err != nil {
		return err
	}
	baseName, largeName := fmt.Sprint(b.objects, " objects"), fmt.Sprint(10*b.objects, " objects")
	const alone, crowded = "small unit, empty cluster", "small unit, big cluster"
	err := b.alternate(func() error {
		return b.withCluster(ctx, func(c *cluster) error {
			return errors.Join(b.firstAndUnchanged(ctx, c, alone, b.sync(small)), b.firstAndUnchanged(ctx, c, baseName, b.sync(base)))
		})
	}, func() error {
		return b.withCluster(ctx, func(c *cluster) error {
			return errors.Join(b.firstAndUnchanged(ctx, c, largeName, b.sync(large)), b.firstAndUnchanged(ctx, c, crowded, b.sync(small)))
		})
	})
	if err != nil {
		return err
	}

	r := &b.results
	for _, work := range []string{"first: ", "unchanged: "} {
		r.atMost(work+"10x the objects: times as long", r.timeRatio(work+largeName, work+baseName), 12)
		r.atMost(work+"10x the objects: times the memory", r.median(work+largeName).peakMiB/r.median(work+baseName).peakMiB, 12)
		r.atMost(work+crowded+": extra requests", r.median(work+crowded).requests-r.median(work+alone).requests, 0)
	}
	return nil
}
