package sync_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestKubePrometheusAppliesInOneSync(t *testing.T) {
	t.Parallel()
	corpus := os.Getenv("GITOPSCTL_CORPUS")
	if corpus == "" {
		t.Skip("GITOPSCTL_CORPUS does not name a folder with kube-prometheus/manifests")
	}
	repo := gittest.New(t, map[string]string{"README.md": "monitoring"})
	if err := os.CopyFS(filepath.Join(repo.Dir, "manifests"), os.DirFS(filepath.Join(corpus, "kube-prometheus", "manifests"))); err != nil {
		t.Fatal(err)
	}
	repo.Commit(t, nil)
	cluster := sandboxtest.New(t, sandbox.Options{Nodes: 3})
	args := []string{repo.ServeHTTP(t, gittest.Access{}).URL, "--path", "manifests", "--name", "monitoring"}

	// The timeout has to run out, so a busy machine gets more of them to settle in.
	want := []string{"APIService v1beta1.metrics.k8s.io", "Alertmanager monitoring/main", "Prometheus monitoring/k8s"}
	var unhealthy []string
	var sync clitest.Result
	for try := 0; try < 4 && !slices.Equal(unhealthy, want); try++ {
		if sync = clitest.Run(t, cluster.Kubeconfig, append([]string{"sync", "--timeout=15s"}, args...)...); sync.Code != 5 {
			t.Fatal(sync)
		}
		unhealthy = nil
		for _, line := range regexp.MustCompile(`(?m)^  (?:Progressing|Degraded|Missing|Unknown) +(\w+ \S+): \w`).FindAllStringSubmatch(sync.Stdout, -1) {
			unhealthy = append(unhealthy, line[1])
		}
		slices.Sort(unhealthy)
	}
	if !slices.Equal(unhealthy, want) {
		t.Errorf("the report should name just %q, and names %q: %s", want, unhealthy, sync)
	}
	second := clitest.Run(t, cluster.Kubeconfig, append([]string{"plan", "-o", "json"}, args...)...)
	var p plan.Plan
	if err := json.Unmarshal([]byte(second.Stdout), &p); err != nil || len(p.Changes) > 0 || p.Unchanged < 100 {
		t.Errorf("the second plan should have no changes: %s", second)
	}
}
