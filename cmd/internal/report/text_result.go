package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// Result writes how a sync ended: what stopped it, each object that failed or
// is not healthy, and last a line of counts. syncErr is the error that came with the result.
func Result(w io.Writer, r *engine.Result, syncErr error, style Style) error {
	return writeText(w, style, func(t *textWriter) {
		stopped := r.Plan.Verdict != plan.Allowed
		if stopped {
			t.verdict(Target{Plan: r.Plan})
			t.forecast(r.Plan.Forecast)
			t.findings(findingsToShow(r.Plan))
		} else {
			t.findings(sortedFindings(r.Plan.Findings))
		}
		t.failures(r.Failed)
		if len(r.Unhealthy) > 0 {
			t.heading("Not healthy")
		}
		for _, object := range r.Unhealthy {
			t.health("  ", object)
		}
		t.skipped(r.Skipped)
		t.bullets("Notes", notes(r.Plan))
		t.gap()
		if stopped {
			t.para(span{}, plain, nextStep(r.Plan, t.style))
		}
		outcome := resultOutcome(r, syncErr)
		t.para(span{outcome.color.bold(), outcome.text + ": "}, bold, resultCounts(r))
	})
}

func (t *textWriter) failures(setbacks []engine.Setback) {
	if len(setbacks) > 0 {
		t.heading("Failed")
	}
	for _, f := range setbacks {
		what := string(f.Change.Action) + " " + f.Change.Object.String()
		if f.Change.Origin != "" {
			what += " (" + f.Change.Origin + ")"
		}
		t.para(span{red, "  ✗ "}, plain, what+": "+f.Reason)
	}
}

// skipped groups changes by reason, since one cause usually stops many.
func (t *textWriter) skipped(skipped []engine.Setback) {
	if len(skipped) == 0 {
		return
	}
	t.heading("Not applied")
	byReason := map[string][]plan.Change{}
	var reasons []string
	for _, s := range skipped {
		if byReason[s.Reason] == nil {
			reasons = append(reasons, s.Reason)
		}
		byReason[s.Reason] = append(byReason[s.Reason], s.Change)
	}
	for _, reason := range reasons {
		list(t, byReason[reason], 10, func(c plan.Change) {
			symbol := actionSymbol(c.Action)
			t.para(span{symbol.color, "  " + symbol.text + " "}, plain, c.Object.String()+": "+reason)
		})
	}
}

func resultOutcome(r *engine.Result, syncErr error) span {
	switch {
	case len(r.Failed) > 0:
		return span{red, "Sync failed"}
	case r.Plan.Verdict != plan.Allowed:
		return span{verdictColors[r.Plan.Verdict], "Sync " + string(r.Plan.Verdict)}
	case len(r.Unhealthy) > 0:
		return span{red, "Not healthy"}
	case syncErr != nil || len(r.Skipped) > 0 || len(r.Written) < len(r.Plan.Changes):
		return span{yellow, "Sync incomplete"}
	}
	return span{green, "Synced"}
}

func resultCounts(r *engine.Result) string {
	parts := []string{countChanges(r.Written, true)}
	if len(r.Written) == 0 && len(r.Plan.Changes) > 0 {
		parts[0] = "nothing written"
	}
	for _, count := range []struct {
		n    int
		what string
	}{
		{r.Plan.Unchanged, "unchanged"}, {len(r.Failed), "failed"}, {len(r.Skipped), "not applied"}, {len(r.Unhealthy), "not healthy"},
	} {
		if count.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count.n, count.what))
		}
	}
	return strings.Join(parts, ", ") + " (revision " + shortRevision(r.Plan.Revision) + ")."
}
