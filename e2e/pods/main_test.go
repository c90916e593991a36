// Package pods tests gitopsctl on a real kubelet, with the controller running as pods of its own image.
// The tests run inside namespaces of their own, with no link to any other network. Run them with make test-pods.
package pods

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/isolation"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/programs"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

var (
	// skipped says why the tests cannot run here.
	skipped error
	shared  *sandboxtest.Cluster
)

func TestMain(m *testing.M) {
	code, err := runIsolated(m)
	if errors.Is(err, isolation.ErrUnavailable) {
		skipped, err = err, nil
		code = m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func runIsolated(m *testing.M) (code int, err error) {
	if err := findPrograms(); err != nil {
		return 0, err
	}
	cache, err := programs.CacheDir()
	if err != nil {
		return 0, err
	}
	return isolation.Run(isolation.Job{
		Prepare:  buildImages,
		Shared:   map[string]string{"GITOPSCTL_SANDBOX_CACHE": cache, "GITOPSCTL_BINARY": os.Getenv("GITOPSCTL_BINARY")},
		Writable: []string{filepath.Join(cache, "run")},
		Work: func(images string) int {
			if err := startCluster(images); err != nil {
				fmt.Fprintln(os.Stderr, err)
				return 1
			}
			return m.Run()
		},
	})
}

// findPrograms installs those from conda-forge while there is still a network.
func findPrograms() error {
	if os.Getenv("GITOPSCTL_TEST_PODS") == "" {
		return fmt.Errorf("%w: run make test-pods", isolation.ErrUnavailable)
	}
	for _, path := range append([]string{buildah, busybox, catatonit}, sandbox.RealNodeNeeds...) {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("%w: %s is missing; .ci/run lists the Debian packages to install", isolation.ErrUnavailable, path)
		}
	}
	_, err := programs.Path(context.Background(), "kubelet")
	if errors.Is(err, programs.ErrNeedsMicromamba) {
		return fmt.Errorf("%w: the kubelet comes from conda-forge, and %w", isolation.ErrUnavailable, err)
	}
	return err
}

// startCluster leaves the cluster running. It ends with the namespaces.
func startCluster(images string) error {
	ctx := context.Background()
	s, err := sandbox.Start(ctx, sandbox.Options{RealNode: true})
	if err != nil {
		return err
	}
	shared = &sandboxtest.Cluster{Sandbox: s}
	return pushImages(ctx, images)
}

// realCluster returns the cluster, or skips the test.
func realCluster(t *testing.T) *sandboxtest.Cluster {
	t.Helper()
	if skipped != nil {
		t.Skip(skipped)
	}
	t.Cleanup(func() {
		if t.Failed() {
			state, _ := shared.TryKubectl(t, "", "get", "pods,events", "--all-namespaces")
			t.Log(state[max(0, len(state)-8000):])
		}
	})
	return shared
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
