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
	workers   = flag.Int("workers", 6, "how many runs go on at once")
)

func TestMain(m *testing.M) { sandboxtest.MainWith(m, sandbox.Options{Nodes: 1}) }

// A run is one seed: a unit with its own namespace, repository and proxy.
type run struct {
	t       *testing.T
	cluster *sandboxtest.Cluster
	// name is that of the unit, and of its namespace.
	name   string
	repo   *gittest.Repo
	server *gittest.Server
	proxy  *sandbox.Proxy
	policy string
	driver driver
	// dice is for the test's own goroutine, so that a seed always gives the same story.
	dice    *rand.Rand
	witness witness
	// pushing keeps a force-push apart from an ordinary one.
	pushing sync.Mutex
	// struck is set once the fault has really happened.
	struck atomic.Bool
	// leftovers are waited for before the last check.
	leftovers []func()
}

// TestFaults takes the faults in turn, and the command line and the controller in turn for each.
func TestFaults(t *testing.T) {
	var running sync.WaitGroup
	var ran, struck atomic.Int32
	slots := make(chan struct{}, *workers)
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		f, newDriver, driverName := faults[seed%len(faults)], newCLI, "cli"
		if (seed%len(faults)+seed/len(faults))%2 == 1 {
			newDriver, driverName = newController, "controller"
		}
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(fmt.Sprintf("seed=%d,%s,%s", seed, f.name, driverName), func(t *testing.T) {
				r := newRun(t, seed, f)
				r.driver = newDriver(r)
				r.play(f)
				ran.Add(1)
				if r.struck.Load() {
					struck.Add(1)
				} else {
					t.Log("the sync ended before the fault was due")
				}
			})
		})
	}
	running.Wait()
	t.Logf("%d runs went to their end, and the fault struck in %d", ran.Load(), struck.Load())
	if ran.Load() >= int32(len(faults)) && struck.Load() < ran.Load()*3/4 {
		t.Error("too few faults struck for the runs to show much")
	}
}

func newRun(t *testing.T, seed int, f fault) *run {
	r := &run{t: t, repo: gittest.New(t, nil), dice: rand.New(rand.NewPCG(uint64(seed), 0))}
	if f.ownCluster {
		r.cluster = sandboxtest.New(t, sandbox.Options{Nodes: 1})
	} else {
		r.cluster = sandboxtest.Shared(t)
	}
	r.name, r.server, r.proxy = r.cluster.Namespace(t), r.repo.ServeHTTP(t, gittest.Access{}), r.cluster.Proxy(t)
	if !f.ownCluster {
		// The shared node has room for the pods of only so many runs.
		t.Cleanup(func() { r.cluster.Kubectl(t, "delete", "deployments,jobs", "--all", "-n", r.name, "--wait=false") })
	}
	r.policy = clitest.Files(t, map[string]string{"guard.rego": guardPolicy})
	r.witness.namespace = r.name
	r.intercept(nil)
	return r
}

// play moves the unit through four revisions, with the fault on the way to the second.
func (r *run) play(f fault) {
	story := newStory(r.dice, r.name)
	r.push(story.first)
	r.driver.converge()

	heal := f.arm(r, story)
	r.driver.attempt(r.push(story.second))
	heal()
	r.intercept(nil)
	// To move straight on shows whether what a broken run created is still tracked.
	if f.retries || r.dice.IntN(2) == 0 {
		r.driver.converge()
	}

	r.push(story.third)
	r.driver.converge()
	for _, wait := range r.leftovers {
		wait()
	}
	if story.third.held {
		r.push(story.last)
		r.driver.converge()
	}

	r.checkConverged(story.last)
	r.checkTracked(story.last)
	for _, offence := range r.witness.offences() {
		r.t.Error(offence)
	}
}

func (r *run) push(rev revision) (commit string) {
	r.witness.setHead(rev)
	r.pushing.Lock()
	defer r.pushing.Unlock()
	return r.repo.Commit(r.t, map[string]string{"all.yaml": rev.yaml()})
}

// intercept puts a fault, or with nil none, between the product and the witness.
func (r *run) intercept(inject sandbox.Interceptor) { r.proxy.Intercept(r.witness.behind(inject)) }
