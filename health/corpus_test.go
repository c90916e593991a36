package health_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/gitopsctl/gitopsctl/health"
)

// The corpus is objects from Argo CD's tests, as its contributors labelled them. Run with -v to list the disagreements.
func TestCorpus(t *testing.T) {
	dir := os.Getenv("GITOPSCTL_CORPUS")
	if dir == "" {
		t.Skip("GITOPSCTL_CORPUS does not name the folder that holds health-cases/cases.jsonl")
	}
	data, err := os.ReadFile(filepath.Join(dir, "health-cases", "cases.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var total, agreed, unready, falselyHealthy int
	for line := range bytes.Lines(data) {
		var labelled struct {
			Fixture string
			Status  health.Status
			Object  json.RawMessage
		}
		if err := json.Unmarshal(line, &labelled); err != nil {
			t.Fatal(err)
		}
		got := judge(t, string(labelled.Object))
		total++
		if got.Status == labelled.Status {
			agreed++
		} else {
			t.Logf("labelled %s, judged %s: %s: %.90q", labelled.Status, got.Status, labelled.Fixture, got.Message)
		}
		if labelled.Status == health.Progressing || labelled.Status == health.Degraded {
			unready++
			if got.Status == health.Healthy {
				falselyHealthy++
			}
		}
	}
	t.Logf("agreed with %d of %d labels; called %d of %d unready objects Healthy", agreed, total, falselyHealthy, unready)
	if unready == 0 || agreed*100 < total*75 || falselyHealthy*100 > unready*5 {
		t.Error("want at least 75% agreement, and at most 5% of the unready objects Healthy")
	}
}
