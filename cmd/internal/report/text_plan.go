package report

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

const (
	// changedLines and createdLines are how much of one object's diff is shown.
	changedLines = 60
	createdLines = 20
	// manyCreates is the number of new objects past which only their names are shown.
	manyCreates = 10
)

var (
	verdictColors = map[plan.Verdict]color{plan.Allowed: green, plan.Waiting: yellow, plan.Held: yellow, plan.Denied: red, failed: red}
	levelColors   = map[plan.Level]color{plan.Warn: yellow, plan.Wait: yellow.bold(), plan.Hold: yellow.bold(), plan.Deny: red.bold()}
	markColors    = map[mark]color{added: green, removed: red, changed: yellow, unknown: yellow, same: dim}
)

func (t *textWriter) review(r review) {
	if r.single() {
		t.plan(r[0].Plan)
		return
	}
	t.para(span{verdictColors[r.verdict()].bold(), strings.ToUpper(string(r.verdict())) + ": "}, bold, r.headline())
	affected := r.affected()
	t.table(affected)
	t.bullets("Old snapshots", r.staleSnapshots(t.style.now()))
	for _, target := range affected {
		t.heading("── " + target.Name + " ──")
		if target.Err != nil {
			t.para(span{red.bold(), "ERROR: "}, plain, target.Err.Error())
		} else {
			t.plan(target.Plan)
		}
	}
	t.gap()
	t.para(span{}, bold, r.summary())
}

func (t *textWriter) table(targets []Target) {
	if len(targets) == 0 {
		return
	}
	rows := [][]string{tableColumns}
	for _, target := range targets {
		rows = append(rows, target.row(t.style.now()))
	}
	widths := make([]int, len(tableColumns))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(oneLine(cell)))
		}
	}
	t.gap()
	for n, row := range rows {
		spans := make([]span, len(row))
		for i, cell := range row {
			spans[i].text = oneLine(cell)
			if i < len(row)-1 {
				spans[i].text = fmt.Sprintf("%-*s  ", widths[i], oneLine(cell))
			}
			if n == 0 {
				spans[i] = span{dim, strings.ToUpper(spans[i].text)}
			}
		}
		if n > 0 {
			spans[1].color = verdictColors[targets[n-1].verdict()]
		}
		t.line(spans...)
	}
}

func (t *textWriter) plan(p *plan.Plan) {
	t.verdict(p)
	if s := provenance(p, t.style.now()); s != "" {
		t.para(span{}, dim, s)
	}
	if warning := SnapshotWarning(p.SnapshotTime, t.style.now()); warning != "" {
		t.para(span{yellow.bold(), "Warning: "}, plain, warning)
	}
	t.forecast(p.Forecast)
	t.findings(findingsToShow(p))
	t.changes(p.Changes)
	t.bullets("Notes", notes(p))
	t.gap()
	if next := nextStep(p, t.style); next != "" {
		t.para(span{}, plain, next)
	}
	t.para(span{}, bold, summary(p))
}

func (t *textWriter) verdict(p *plan.Plan) {
	t.para(span{verdictColors[p.Verdict].bold(), strings.ToUpper(string(p.Verdict)) + ": "}, bold, Headline(p))
}

// findings writes the findings. Those that stop the plan are never folded away.
func (t *textWriter) findings(findings []plan.Finding) {
	findings = foldRepeats(findings, t.style)
	if len(findings) == 0 {
		return
	}
	t.heading("Findings")
	stopping := 0
	for _, finding := range findings {
		if stops(finding) {
			stopping++
		}
	}
	list(t, findings, stopping+20, func(f plan.Finding) {
		t.para(span{levelColors[f.Level], fmt.Sprintf("  %-4s  ", f.Level)}, plain, findingText(f))
		t.line(span{dim, "        " + findingSource(f)})
	})
}

func (t *textWriter) changes(changes []plan.Change) {
	namesOnly := !t.style.Full && countAction(changes, plan.Create) > manyCreates
	firstWith := map[string]plan.Ref{}
	all := steps(changes)
	for _, step := range all {
		t.heading(stepTitle(step, len(all)))
		for _, change := range step {
			t.changeHeader(change)
			if !namesOnly || change.Action != plan.Create {
				t.diff(change, firstWith)
			}
		}
	}
	if namesOnly {
		t.line(span{dim, "  … the content of new objects is folded (--full shows it)"})
	}
}

func (t *textWriter) changeHeader(c plan.Change) {
	symbol := actionSymbol(c.Action)
	spans := []span{{symbol.color, "  " + symbol.text + " "}, {bold, c.Object.String()}}
	if tags := changeTags(c); len(tags) > 0 {
		spans = append(spans, span{yellow, " (" + strings.Join(tags, "; ") + ")"})
	}
	if c.Origin != "" {
		spans = append(spans, span{dim, "  " + c.Origin})
	}
	t.line(spans...)
	for _, note := range c.Notes {
		t.para(span{dim, "      # "}, dim, note)
	}
}

// diff writes a change's lines, or points to an earlier object that had the same ones.
func (t *textWriter) diff(c plan.Change, firstWith map[string]plan.Ref) {
	lines := diffOf(c)
	if !t.style.Full && len(lines) > 2 {
		key := fmt.Sprint(lines)
		if first, seen := firstWith[key]; seen {
			t.line(span{dim, "      … the same diff as " + first.String()})
			return
		}
		firstWith[key] = c.Object
	}
	for _, line := range foldDiff(lines, usualLines(c), t.style) {
		t.line(span{plain, "      "}, span{markColors[line.Mark], string(line.Mark) + " " + line.Text})
	}
}

func usualLines(c plan.Change) int {
	if c.Action == plan.Create || c.Action == plan.Delete {
		return createdLines
	}
	return changedLines
}

func countAction(changes []plan.Change, action plan.Action) int {
	n := 0
	for _, change := range changes {
		if change.Action == action {
			n++
		}
	}
	return n
}
