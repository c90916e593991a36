//go:build linux

package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

const (
	systemNamespace = "gitops-system"
	exitHeld        = 4
)

// A driver is one way to have the cluster follow git.
type driver interface {
	// attempt lets the product try the newest commit, and accepts any outcome.
	attempt(commit string)
	// converge makes the product apply everything in the newest commit that is not held, or fails the test.
	converge()
	// advance takes the product one step towards a commit, and returns nil once that is synced.
	// It approves a held plan, and first tells approving the id.
	advance(commit string, approving func(id string)) error
	// process returns the running product.
	process() *clitest.Process
}

type cli struct {
	*scenario
	mu      sync.Mutex
	current *clitest.Process
	// approval is the flag that the next sync gets.
	approval []string
}

func newCLI(r *scenario) driver { return &cli{scenario: r} }

func (r *scenario) startSync(flags ...string) *clitest.Process {
	return clitest.Start(r.t, r.proxy.Kubeconfig, append([]string{"sync", r.server.URL, "--name", r.name, "--policy", r.policy, "--timeout", "2m"}, flags...)...)
}

func (c *cli) sync() clitest.Result {
	c.mu.Lock()
	c.current = c.startSync(c.approval...)
	c.mu.Unlock()
	result := c.process().Wait()
	if strings.Contains(result.Stderr, "goroutine ") {
		c.t.Errorf("the sync crashed: %s", result)
	}
	return result
}

func (c *cli) process() *clitest.Process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}

func (c *cli) attempt(string) {
	result := c.sync()
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Logf("under the fault: %s", result)
		}
	})
}

func (c *cli) converge() {
	c.t.Helper()
	want := 0
	if c.auditor.held() {
		want = exitHeld
	}
	if result := c.sync(); result.Code != want {
		c.t.Fatalf("with no fault, want exit code %d: %s", want, result)
	}
}

var approveFlag = regexp.MustCompile(`--approve (\w+)`)

func (c *cli) advance(_ string, approving func(id string)) error {
	result := c.sync()
	if result.Code == 0 {
		return nil
	}
	if match := approveFlag.FindStringSubmatch(result.Output()); match != nil {
		approving(match[1])
		c.approval = []string{"--approve", match[1]}
	}
	return errors.New(result.String())
}

// A controller has a shard of its own, so that runs can share a cluster.
type controller struct {
	*scenario
	kubeconfig string
	current    atomic.Pointer[clitest.Process]
	// standby, if set, takes the place of the current process when that ends.
	standby *clitest.Process
	// approved are the plan ids for which an Approval has been created.
	approved sets.Set[string]
}

var installs sync.Map // from a sandbox to its one install

func newController(r *scenario) driver {
	install, _ := installs.LoadOrStore(r.cluster.Sandbox, sync.OnceValue(func() clitest.Result {
		return clitest.Run(r.t, r.cluster.Kubeconfig, "install", "--wait=false")
	}))
	if result := install.(func() clitest.Result)(); result.Code != 0 {
		r.t.Fatalf("install: %s", result)
	}
	c := &controller{scenario: r, kubeconfig: filepath.Join(r.t.TempDir(), "kubeconfig"), approved: sets.New[string]()}
	_, config := r.cluster.As(r.t, systemNamespace, "gitopsctl-controller")
	config.Host = r.proxy.Config.Host
	must(r.t, sandbox.WriteKubeconfig(c.kubeconfig, config))
	r.cluster.Apply(r.t, fmt.Sprintf(`apiVersion: gitopsctl.io/v1alpha1
kind: GitSync
metadata: {name: %[1]s, namespace: gitops-system, labels: {gitopsctl.io/shard: %[1]s}}
spec: {source: {url: %[2]q}, interval: 1s, serviceAccountName: gitops-admin}`, r.name, r.server.URL))
	return c
}

func (c *controller) process() *clitest.Process { return c.current.Load() }

func (c *controller) alive() bool {
	if c.process() == nil {
		return false
	}
	select {
	case <-c.process().Done():
		return false
	default:
		return true
	}
}

// ensureRunning starts the controller if it is not running, as a kubelet would.
func (c *controller) ensureRunning() {
	if c.alive() {
		return
	}
	if c.standby == nil {
		c.standby = c.start()
	}
	c.current.Store(c.standby)
	c.standby = nil
}

// startStandby starts a second replica. The first must be the leader by then.
func (c *controller) startStandby() {
	c.standby = c.start()
	sandboxtest.Eventually(c.t, "the standby", func() error {
		if !strings.Contains(c.standby.Stderr(), "standing for election") {
			return errors.New("it has not started")
		}
		return nil
	})
}

func (c *controller) start() *clitest.Process {
	p := clitest.Start(c.t, c.kubeconfig, "controller", "--shard", c.name, "--policy", c.policy)
	p.LogOnFailure(c.t, "controller")
	c.t.Cleanup(func() {
		if strings.Contains(p.Stderr(), "goroutine ") {
			c.t.Error("the controller crashed")
		}
	})
	return p
}

func (c *controller) attempt(commit string) {
	// The controller retries for ever, so leave the fault in place for a few of its polls.
	const exposure = 3 * time.Second
	since := time.Now()
	sandboxtest.Eventually(c.t, "the controller to meet the fault", func() error {
		if !c.fired.Load() {
			since = time.Now()
		}
		if !c.alive() || time.Since(since) > exposure {
			return nil
		}
		return c.reached(commit)
	})
}

func (c *controller) converge() {
	c.t.Helper()
	head := c.repo.Head(c.t)
	sandboxtest.Eventually(c.t, "the controller to converge", func() error {
		c.ensureRunning()
		return c.reached(head)
	})
}

func (c *controller) advance(commit string, approving func(id string)) error {
	c.ensureRunning()
	id := c.cluster.Kubectl(c.t, "get", "gitsync", c.name, "-n", systemNamespace, "-o", `jsonpath={.status.plan.verdict}{" "}{.status.plan.id}`)
	if id, isHeld := strings.CutPrefix(id, "held "); isHeld && !c.approved.Has(id) {
		approving(id)
		// This fails if the status has moved on meanwhile, as when a fault ends the next attempt. A later call then tries again.
		if clitest.Run(c.t, c.cluster.Kubeconfig, "approve", c.name, id, "--reason", "tested").Code == 0 {
			c.approved.Insert(id)
		}
	}
	return c.reached(commit)
}

func (c *controller) reached(commit string) error {
	body, err := c.cluster.Client.Discovery().RESTClient().Get().
		AbsPath("/apis/gitopsctl.io/v1alpha1/namespaces", systemNamespace, "gitsyncs", c.name).DoRaw(c.t.Context())
	var gitSync struct {
		Status struct {
			Revision   string
			Plan       plan.Plan
			Conditions []metav1.Condition
		}
	}
	if err := errlist.Join(err, json.Unmarshal(body, &gitSync)); err != nil {
		return err
	}
	status, wantReason := gitSync.Status, "Synced"
	if c.auditor.held() {
		status.Revision, wantReason = status.Plan.Revision, "Held"
	}
	if status.Revision != commit || len(status.Conditions) == 0 || status.Conditions[0].Reason != wantReason {
		return fmt.Errorf("want %s at %s; it is at %s, with %v", wantReason, commit, status.Revision, status.Conditions)
	}
	return nil
}

func planOf(t *testing.T, kubeconfig, source, unit string) plan.Plan {
	t.Helper()
	return clitest.JSON[plan.Plan](t, clitest.Run(t, kubeconfig, "plan", source, "--name", unit, "-o", "json"))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
