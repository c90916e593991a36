// Package forecast_test runs the forecast and snapshot commands, and the
// incidents that a forecast prevents, against a sandbox.
package forecast_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

const (
	exitError     = 1
	exitHeld      = 4
	exitUnhealthy = 5
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func run(t *testing.T, kubeconfig string, code int, args ...string) clitest.Result {
	t.Helper()
	return clitest.Want(t, clitest.Run(t, kubeconfig, args...), code)
}

func runJSON[T any](t *testing.T, kubeconfig string, code int, args ...string) T {
	t.Helper()
	return clitest.JSON[T](t, run(t, kubeconfig, code, append(args, "-o", "json")...))
}

func wantVerdict(t *testing.T, forecast plan.Forecast, want plan.ForecastVerdict) {
	t.Helper()
	if forecast.Verdict != want {
		t.Fatalf("want the verdict %s, got %+v", want, forecast)
	}
}

// await waits until `kubectl get` prints something.
func await(t *testing.T, c *sandboxtest.Cluster, want string, args ...string) {
	t.Helper()
	sandboxtest.Eventually(t, want, func() error {
		got, err := c.TryKubectl(t, "", append([]string{"get"}, args...)...)
		if err == nil && !strings.Contains(got, want) {
			err = fmt.Errorf("got %q", got)
		}
		return err
	})
}
