package packaging

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

func promtool(t *testing.T, files map[string]string, args ...string) {
	t.Helper()
	path, err := exec.LookPath("promtool")
	if err != nil {
		t.Skipf("needs promtool: %v", err)
	}
	clitest.Want(t, clitest.Command{Binary: path, Dir: clitest.Files(t, files)}.Run(t, args...), 0, "SUCCESS")
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheAlertsFireWhenTheyShould(t *testing.T) {
	rules := objectsOf(t, read(t, "../../examples/controller/alerts.yaml"))["PrometheusRule gitops-system/gitopsctl"]
	promtool(t, map[string]string{"rules.yaml": toJSON(t, rules["spec"]), "tests.yaml": read(t, "testdata/alerts_test.yaml")}, "test", "rules", "tests.yaml")
}

func TestTheDashboardsQueriesAreValid(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(read(t, "../../examples/controller/dashboard.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels: ", err)
	}
	var rules []map[string]string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, map[string]string{"record": "query", "expr": strings.ReplaceAll(target.Expr, "$__rate_interval", "5m")})
		}
	}
	promtool(t, map[string]string{"rules.yaml": `{"groups": [{"name": "all", "rules": ` + toJSON(t, rules) + "}]}"}, "check", "rules", "--lint=none", "rules.yaml")
}
