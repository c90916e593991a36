package report

import (
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

func TestSARIFHasNoMoreResultsThanGitHubTakes(t *testing.T) {
	p := &plan.Plan{Verdict: plan.Denied, Findings: make([]plan.Finding, maxSARIFResults+10)}
	for i := range p.Findings {
		p.Findings[i] = plan.Finding{Policy: "many", Level: plan.Warn, Message: "one of many"}
	}
	p.Findings = append(p.Findings, plan.Finding{Policy: "gravest", Level: plan.Deny, Message: "no"})
	results := sarifOf(review{{Plan: p}}, Style{}).Runs[0].Results
	if last := results[len(results)-1]; len(results) != maxSARIFResults || results[0].RuleID != "gravest" || !strings.Contains(last.Message.Text, "left out") {
		t.Errorf("got %d results, from %+v to %+v", len(results), results[0], last)
	}
}
