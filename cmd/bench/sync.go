package main

import (
	"context"
	"fmt"
	"os"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/programs"
)

// syncWith leaves out the last wait for health, since none of the peers waits.
func syncWith(binary string, u unit) []string {
	return []string{binary, "sync", u.dir, "--name", u.name, "--wait=false", "--timeout=1h"}
}

// planWith fails if the plan has any changes.
func planWith(binary string, u unit) []string {
	return []string{binary, "plan", u.dir, "--name", u.name, "--detailed-exitcode"}
}

func (b *bench) sync(u unit) []string { return syncWith(b.binary, u) }

const ours = "gitopsctl sync"

// forEachTool calls turn for gitopsctl and for each of its peers, each time on a fresh cluster.
func (b *bench) forEachTool(ctx context.Context, u unit, turn func(c *cluster, name string, command []string) error) error {
	kubectl, kubectlErr := programs.Path(ctx, "kubectl")
	self, selfErr := os.Executable()
	if err := errlist.Join(kubectlErr, selfErr); err != nil {
		return err
	}
	tool := func(name string, command ...string) func() error {
		return func() error { return b.withCluster(ctx, func(c *cluster) error { return turn(c, name, command) }) }
	}
	return b.alternate(
		tool(ours, b.sync(u)...),
		tool("Flux", self, peerCommand, "flux", u.dir),
		tool("kubectl", kubectl, "apply", "--server-side", "-f", u.dir),
		tool("bare", self, peerCommand, "bare", u.dir))
}

func (r *results) firstSyncTargets(work string) {
	r.atLeast(work+"times as fast as Flux", r.timeRatio(work+"Flux", work+ours), 2)
	r.atLeast(work+"times as fast as kubectl", r.timeRatio(work+"kubectl", work+ours), 1.5)
	r.atMost(work+"times as long as a bare dry run and write", r.timeRatio(work+ours, work+"bare"), 1.3)
}

// existingRow measures a first sync into a Namespace that exists, where the server validates each object.
func (b *bench) existingRow(ctx context.Context) error {
	const work = "first, Namespace exists: "
	u, err := b.writeUnit("apps", b.objects, 1)
	if err != nil {
		return err
	}
	err = b.forEachTool(ctx, u, func(c *cluster, name string, command []string) error {
		if err := c.createNamespace(ctx, u.name+"-0"); err != nil {
			return err
		}
		return b.measure(ctx, c, work+name, command...)
	})
	if err == nil {
		b.results.firstSyncTargets(work)
	}
	return err
}

// syncRow measures a first sync, one with nothing changed and one with one change.
func (b *bench) syncRow(ctx context.Context) error {
	u, err := b.writeUnit("apps", b.objects, 1)
	if err != nil {
		return err
	}
	err = b.forEachTool(ctx, u, func(c *cluster, name string, command []string) error {
		if name != ours {
			return b.firstAndUnchanged(ctx, c, name, command)
		}
		if err := b.measure(ctx, c, "first: "+ours, command...); err != nil {
			return err
		}
		return b.shortRuns(ctx, c, u)
	})
	if err != nil {
		return err
	}

	r := &b.results
	r.firstSyncTargets("first: ")
	for _, name := range []string{"unchanged: gitopsctl sync", "unchanged: gitopsctl plan"} {
		r.atLeast(name+": times as fast as Flux", r.timeRatio("unchanged: Flux", name), 8)
		r.atLeast(name+": times as fast as kubectl", r.timeRatio("unchanged: kubectl", name), 10)
		r.atMost(name+": writes to the objects", r.summary(name).writes, 0)
		r.atMost(name+": requests", r.summary(name).requests, 49)
	}
	r.atMost("one changed: times as long as unchanged", r.timeRatio("one changed: gitopsctl sync", "unchanged: gitopsctl sync"), 1.3)
	return nil
}

// shortRuns measures the runs that take under a second. Each is repeated, since one delay could decide a ratio.
func (b *bench) shortRuns(ctx context.Context, c *cluster, u unit) error {
	const repeats = 5
	for i := range repeats {
		err := errlist.Join(
			b.measure(ctx, c, "unchanged: "+ours, b.sync(u)...),
			b.measure(ctx, c, "unchanged: gitopsctl plan", planWith(b.binary, u)...),
			u.writeApp(0, 0, fmt.Sprint("change-", i)),
			b.measure(ctx, c, "one changed: "+ours, b.sync(u)...))
		if err != nil {
			return err
		}
	}
	return u.writeApp(0, 0, "first")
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
	if err := errlist.Join(baseErr, largeErr, smallErr); err != nil {
		return err
	}
	baseName, largeName := fmt.Sprint(b.objects, " objects"), fmt.Sprint(10*b.objects, " objects")
	const inEmptyCluster, inBigCluster = "small unit, empty cluster", "small unit, big cluster"
	err := b.alternate(func() error {
		return b.withCluster(ctx, func(c *cluster) error {
			return errlist.Join(
				c.createNamespace(ctx, systemNamespace), // in the big cluster, the large unit's sync has already created it
				b.firstAndUnchanged(ctx, c, inEmptyCluster, b.sync(small)), b.firstAndUnchanged(ctx, c, baseName, b.sync(base)))
		})
	}, func() error {
		return b.withCluster(ctx, func(c *cluster) error {
			return errlist.Join(b.firstAndUnchanged(ctx, c, largeName, b.sync(large)), b.firstAndUnchanged(ctx, c, inBigCluster, b.sync(small)))
		})
	})
	if err != nil {
		return err
	}

	r := &b.results
	for _, work := range []string{"first: ", "unchanged: "} {
		r.atMost(work+"10x the objects: times as long", r.timeRatio(work+largeName, work+baseName), 12)
		r.atMost(work+"10x the objects: times the memory", r.summary(work+largeName).peakMiB/r.summary(work+baseName).peakMiB, 12)
		r.atMost(work+inBigCluster+": extra requests", r.summary(work+inBigCluster).requests-r.summary(work+inEmptyCluster).requests, 0)
	}
	return nil
}
