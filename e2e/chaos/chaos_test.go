//go:build linux

// Package chaos runs seeded faults against the command line and the controller,
// and checks after each that nothing was lost.
package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

var (
	firstSeed = flag.Int("seed", 0, "the first seed")
	runs      = flag.Int("runs", len(faults), "how many seeds to run")
	releases  = flag.Int("releases", 4, "how many seeds of a chart's release to run")
	workers   = flag.Int("workers", 6, "how many runs go on at once")
	everyKill = flag.Bool("every-kill", false, "also kill a sync before and after each of its writes")
)

const ownClusterNodes = 2

func TestMain(m *testing.M) { sandboxtest.MainWith(m, sandbox.Options{Nodes: 1}) }

// A scenario is the test of one seed: a unit with its own namespace, repository and proxy.
type scenario struct {
	t       *testing.T
	cluster *sandboxtest.Cluster
	// name is that of the unit, and of its namespace.
	name    string
	repo    *gittest.Repo
	server  *gittest.Server
	proxy   *sandbox.Proxy
	policy  string
	driver  driver
	history history
	// faultPoint is for the faults that fire at a write.
	faultPoint faultPoint
	// random is used only by the test's own goroutine, so that a seed always gives the same history.
	random  *rand.Rand
	auditor auditor
	// pushing keeps a force-push apart from an ordinary one.
	pushing sync.Mutex
	// fired is set once the fault has really happened.
	fired atomic.Bool
	// background holds functions that wait for other syncs. They are called before the last check.
	background []func()
}

// TestFaults takes the faults in turn, and the command line and the controller in turn for each.
func TestFaults(t *testing.T) {
	inParallel(*runs, func(i int) {
		seed := *firstSeed + i
		f, newDriver, driverName := faults[seed%len(faults)], newCLI, "cli"
		if (seed%len(faults)+seed/len(faults))%2 == 1 {
			newDriver, driverName = newController, "controller"
		}
		t.Run(fmt.Sprintf("seed=%d,%s,%s", seed, f.name, driverName), func(t *testing.T) {
			r := newScenario(t, seed, f)
			r.driver = newDriver(r)
			r.run(f)
		})
	})
}

func TestKillAtEveryWrite(t *testing.T) {
	if !*everyKill {
		t.Skip("needs -every-kill")
	}
	// The history with the most writes has deletions, and a Job that expires.
	var seed int
	var points []faultPoint
	for candidate := range 100 {
		if m := newHistory(randomFor(candidate), "").faultPoints(); len(m) > len(points) {
			seed, points = candidate, m
		}
	}
	f := fault{inject: kill}
	inParallel(len(points), func(i int) {
		t.Run(points[i].String(), func(t *testing.T) {
			r := newScenario(t, seed, f)
			r.driver, r.faultPoint = newCLI(r), points[i]
			r.run(f)
		})
	})
}

func inParallel(count int, work func(int)) {
	var running sync.WaitGroup
	slots := make(chan struct{}, *workers)
	for i := range count {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			work(i)
		})
	}
	running.Wait()
}

func randomFor(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

func newScenario(t *testing.T, seed int, f fault) *scenario {
	r := &scenario{t: t, repo: gittest.New(t, nil), random: randomFor(seed)}
	if f.ownCluster {
		r.cluster = sandboxtest.New(t, sandbox.Options{Nodes: ownClusterNodes})
	} else {
		r.cluster = sandboxtest.Shared(t)
	}
	r.name, r.server, r.proxy = r.cluster.Namespace(t), r.repo.ServeHTTP(t, gittest.Access{}), r.cluster.Proxy(t)
	if !f.ownCluster {
		// The shared node has room for the pods of only so many runs.
		t.Cleanup(func() { r.cluster.Kubectl(t, "delete", "deployments,jobs", "--all", "-n", r.name, "--wait=false") })
	}
	r.policy = clitest.Files(t, map[string]string{"guard.rego": guardPolicy})
	r.history = newHistory(r.random, r.name)
	points := r.history.faultPoints()
	r.faultPoint = points[r.random.IntN(len(points))]
	if r.random.IntN(2) == 0 {
		// A repository of this size is fetched in increments.
		notes := map[string]string{}
		for i := range 200 {
			notes[fmt.Sprintf("notes/%d.txt", i)] = fmt.Sprint(i)
		}
		r.repo.Commit(t, notes)
	}
	r.auditor.namespace = r.name
	r.intercept(nil)
	return r
}

// run moves the unit through four revisions, with the fault on the way to the second.
func (r *scenario) run(f fault) {
	revisions := r.history
	r.push(revisions.first)
	r.driver.converge()

	heal := f.inject(r)
	r.driver.attempt(r.push(revisions.second))
	heal()
	r.intercept(nil)
	if !r.fired.Load() {
		r.t.Errorf("the fault never fired (if it waits for a write, that was %s)", r.faultPoint)
	}
	r.checkTracked() // now, since a later sync adopts whatever git still holds
	// Sometimes skip the retry, to check that objects which the failed sync created are still tracked.
	if f.retries || r.random.IntN(2) == 0 {
		r.driver.converge()
	}

	r.push(revisions.third)
	r.driver.converge()
	for _, wait := range r.background {
		wait()
	}
	if revisions.third.held {
		r.push(revisions.last)
		r.driver.converge()
	}

	r.checkConverged(revisions.last)
	r.checkTracked()
	for _, violation := range r.auditor.violations() {
		r.t.Error(violation)
	}
}

func (r *scenario) push(rev revision) (commit string) {
	r.auditor.setHead(rev)
	r.pushing.Lock()
	defer r.pushing.Unlock()
	return r.repo.Commit(r.t, map[string]string{"all.yaml": rev.yaml()})
}

// intercept puts a fault between the product and the auditor. A nil interceptor removes the fault.
func (r *scenario) intercept(inject sandbox.Interceptor) { r.proxy.Intercept(r.auditor.behind(inject)) }
