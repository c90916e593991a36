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
	everyKill = flag.Bool("every-kill", false, "also kill a sync before and after each of its writes")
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
	story  story
	// moment is for the faults that strike at a write.
	moment moment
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
	inParallel(*runs, func(i int) {
		seed := *firstSeed + i
		f, newDriver, driverName := faults[seed%len(faults)], newCLI, "cli"
		if (seed%len(faults)+seed/len(faults))%2 == 1 {
			newDriver, driverName = newController, "controller"
		}
		t.Run(fmt.Sprintf("seed=%d,%s,%s", seed, f.name, driverName), func(t *testing.T) {
			r := newRun(t, seed, f)
			r.driver = newDriver(r)
			r.play(f)
		})
	})
}

func TestKillAtEveryWrite(t *testing.T) {
	if !*everyKill {
		t.Skip("needs -every-kill")
	}
	// The story with the most writes has deletions, and a Job that vanishes.
	var seed int
	var moments []moment
	for candidate := range 100 {
		if m := newStory(diceOf(candidate), "").moments(); len(m) > len(moments) {
			seed, moments = candidate, m
		}
	}
	f := fault{arm: kill}
	inParallel(len(moments), func(i int) {
		t.Run(moments[i].String(), func(t *testing.T) {
			r := newRun(t, seed, f)
			r.driver, r.moment = newCLI(r), moments[i]
			r.play(f)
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

func diceOf(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

func newRun(t *testing.T, seed int, f fault) *run {
	r := &run{t: t, repo: gittest.New(t, nil), dice: diceOf(seed)}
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
	r.story = newStory(r.dice, r.name)
	moments := r.story.moments()
	r.moment = moments[r.dice.IntN(len(moments))]
	if r.dice.IntN(2) == 0 {
		// A repository of this size is fetched in increments.
		notes := map[string]string{}
		for i := range 200 {
			notes[fmt.Sprintf("notes/%d.txt", i)] = fmt.Sprint(i)
		}
		r.repo.Commit(t, notes)
	}
	r.witness.namespace = r.name
	r.intercept(nil)
	return r
}

// play moves the unit through four revisions, with the fault on the way to the second.
func (r *run) play(f fault) {
	story := r.story
	r.push(story.first)
	r.driver.converge()

	heal := f.arm(r)
	r.driver.attempt(r.push(story.second))
	heal()
	r.intercept(nil)
	if !r.struck.Load() {
		r.t.Errorf("the fault never struck (if it waits for a write, that was %s)", r.moment)
	}
	r.checkTracked() // now, since a later sync adopts whatever git still holds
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
	r.checkTracked()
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
