// Package updater makes a sandbox look like OpenShift, and stands in for its
// machine-config operator: it renders a config for each pool, and takes the
// nodes through it with real evictions. It shares no code with the forecast,
// which is tested against it.
//
// It renders the pull secret, MachineConfigs and KubeletConfigs. Every change
// drains and reboots, but for one of the pull secret alone from 4.7.4 on.
package updater

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
)

const (
	tick = 200 * time.Millisecond
	// waitTimeout bounds each wait during start-up, and allows for a very busy machine.
	waitTimeout = 5 * time.Minute
)

// Options configure an Updater.
type Options struct {
	// Version is the OpenShift release to claim, such as 4.6.62.
	Version string
	// RenderDelay is how long a pool still looks updated after a change. OpenShift takes some 10 s.
	RenderDelay time.Duration
	// RebootTime is how long a drained node stays cordoned.
	RebootTime time.Duration
	// DegradeAfter is how long evictions may be refused before the node is
	// Degraded; an hour if zero. The drain goes on trying.
	DegradeAfter time.Duration
	// Log, if set, gets a line for each step and each failure.
	Log io.Writer
}

// Updater is a running stand-in for the operator.
type Updater struct {
	sandbox *sandbox.Sandbox
	dynamic dynamic.Interface
	options Options
	version *version.Version
	cancel  context.CancelFunc
	stopped chan struct{}

	// Only the reconcile loop uses these, so they need no lock.
	configs      map[string]config
	changeSeenAt map[string]time.Time
	updates      map[string]*nodeUpdate

	mu       sync.Mutex
	rebooted []string
	// credentials has the pull secret that each node holds.
	credentials map[string]string
	// revoked has, by registry, a pull secret that it refuses.
	revoked  map[string]string
	registry *Registry
}

// Start installs ClusterVersion, the pools master and worker, and Secret
// openshift-config/pull-secret, and returns once the pools are Updated.
func Start(ctx context.Context, s *sandbox.Sandbox, options Options) (*Updater, error) {
	release, err := version.ParseGeneric(options.Version)
	if err != nil {
		return nil, fmt.Errorf("%q is not an OpenShift version, such as 4.6.62", options.Version)
	}
	options.DegradeAfter = cmp.Or(options.DegradeAfter, time.Hour)
	u := &Updater{
		sandbox: s, options: options, version: release, stopped: make(chan struct{}),
		configs: map[string]config{}, changeSeenAt: map[string]time.Time{}, updates: map[string]*nodeUpdate{},
		credentials: map[string]string{}, revoked: map[string]string{},
	}
	if u.dynamic, err = dynamic.NewForConfig(s.Config); err != nil {
		return nil, err
	}
	if err := u.install(ctx); err != nil {
		return nil, err
	}
	var last error
	err = wait.PollUntilContextTimeout(ctx, tick, waitTimeout, true, func(ctx context.Context) (bool, error) {
		last = u.reconcile(ctx)
		return last == nil, nil
	})
	if err != nil {
		return nil, fmt.Errorf("starting the node updater: %w", cmp.Or(last, err))
	}
	ctx, u.cancel = context.WithCancel(ctx)
	go u.run(ctx)
	return u, nil
}

func (u *Updater) run(ctx context.Context) {
	defer close(u.stopped)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := u.reconcile(ctx); err != nil && ctx.Err() == nil {
			u.log("will retry: %v", err)
		}
	}, tick)
}

// Stop stops the updater, and leaves any rollout unfinished.
func (u *Updater) Stop() {
	u.cancel()
	<-u.stopped
	if u.registry != nil {
		u.registry.Stop()
	}
}

// Rebooted returns the nodes that have been drained and rebooted, in order.
func (u *Updater) Rebooted() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.rebooted)
}

// Revoke makes a registry refuse what the pull secret holds now. A pod that
// starts on a node with that secret then fails to pull from the registry.
func (u *Updater) Revoke(ctx context.Context, registry string) error {
	credential, err := u.pullSecret(ctx)
	if err != nil {
		return err
	}
	u.mu.Lock()
	u.revoked[registry] = credential
	u.mu.Unlock()
	if u.registry == nil {
		u.registry, err = StartRegistry(ctx, u.sandbox, u.refuses)
	}
	return err
}

func (u *Updater) refuses(node, image string) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	registry, _, _ := strings.Cut(image, "/")
	revoked, isRevoked := u.revoked[registry]
	return isRevoked && u.credentials[node] == revoked
}

func (u *Updater) log(format string, args ...any) {
	if u.options.Log != nil {
		fmt.Fprintf(u.options.Log, "node updater: "+format+"\n", args...)
	}
}

func (u *Updater) patch(ctx context.Context, kind schema.GroupVersionKind, name string, content map[string]any, subresources ...string) error {
	data, err := json.Marshal(content)
	if err == nil {
		options := metav1.PatchOptions{FieldManager: "machine-config-operator"}
		_, err = u.dynamic.Resource(resourceOf(kind)).Patch(ctx, name, types.MergePatchType, data, options, subresources...)
	}
	return err
}

func list[T any](ctx context.Context, u *Updater, kind schema.GroupVersionKind) ([]*T, error) {
	found, err := u.dynamic.Resource(resourceOf(kind)).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	data, err := found.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var decoded struct{ Items []*T }
	err = json.Unmarshal(data, &decoded)
	return decoded.Items, err
}
