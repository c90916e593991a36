package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/english"
)

// Target is one cluster's plan, or the reason why it has none.
type Target struct {
	Name string
	Plan *plan.Plan
	Err  error
	// Dir is the folder that the plan's origins are relative to, as a path from
	// the repository's root.
	Dir string
	// NotOpened are the objects that define nested units, in a plan that was made without --recursive.
	NotOpened []plan.Ref
	// Destination is set for the clusters of one source's tree. The source's own cluster has no name.
	Destination bool
}

// failed is used as the verdict of a target that could not be planned.
const failed plan.Verdict = "error"

var worstFirst = []plan.Verdict{failed, plan.Denied, plan.Held, plan.Waiting, plan.Allowed}

func (t Target) verdict() plan.Verdict {
	if t.Err != nil {
		return failed
	}
	return t.Plan.Verdict
}

var tableColumns = []string{"Cluster", "Verdict", "Changes", "Snapshot", "Nodes"}

func (t Target) row(now time.Time) []string {
	if t.Err != nil {
		return []string{t.Name, string(failed), "unknown", "-", "unknown"}
	}
	snapshot := "-"
	if taken := t.Plan.SnapshotTime; !taken.IsZero() {
		snapshot = age(now.Sub(taken)) + " old"
	}
	nodes := cmp.Or(nodeEffect(t.Plan.Forecast), "not disrupted")
	if f := t.Plan.Forecast; disrupts(f) {
		nodes = strings.TrimSuffix(string(f.Verdict)+": "+nodeEffect(f), ": ")
	}
	return []string{t.Name, string(t.Plan.Verdict), countChanges(t.Plan.Changes, false), snapshot, nodes}
}

// review is the targets that one report covers.
type review []Target

func (r review) single() bool { return len(r) == 1 && r[0].Name == "" }

func (r review) verdict() plan.Verdict {
	if affected := r.affected(); len(affected) > 0 {
		return affected[0].verdict()
	}
	return plan.Allowed
}

// affected returns the targets that a reviewer must look at, worst first.
func (r review) affected() []Target {
	if r.single() {
		return r
	}
	targets := slices.DeleteFunc(slices.Clone(r), Target.unchanged)
	slices.SortStableFunc(targets, func(a, b Target) int {
		return slices.Index(worstFirst, a.verdict()) - slices.Index(worstFirst, b.verdict())
	})
	return targets
}

func (r review) headline() string {
	if r.single() {
		return r[0].headline()
	}
	affected := r.affected()
	if len(affected) == 0 {
		return "No changes in " + english.Count(len(r), "cluster") + "." + r.notOpenedText()
	}
	s := fmt.Sprintf("Affects %d of %s. ", len(affected), english.Count(len(r), "cluster"))
	if worst := affected[0]; worst.Err == nil {
		return s + "On " + worst.Name + ": " + Headline(worst.Plan) + r.notOpenedText()
	}
	return s + affected[0].Name + " could not be planned." + r.notOpenedText()
}

// headline never says "no changes" or "no node" of units that the plan did not open.
func (t Target) headline() string {
	s := Headline(t.Plan)
	if len(t.NotOpened) > 0 {
		s = strings.NewReplacer("No changes.", "No changes to the source's own objects.", " No node is disrupted.", "").Replace(s)
	}
	return s + review{t}.notOpenedText()
}

// notOpenedText ends a headline, if the plans do not cover every nested unit.
func (r review) notOpenedText() (text string) {
	skipped := 0
	var units []plan.NestedUnit
	for _, target := range r {
		if skipped += len(target.NotOpened); target.Err == nil {
			units = append(units, target.Plan.Units...)
		}
	}
	if skipped > 0 {
		return fmt.Sprintf(" Not planned: %s; give --recursive (-R).", english.Count(skipped, "nested unit"))
	}
	if failed := len(unopened(units)); failed > 0 {
		text = fmt.Sprintf(" Not opened: %d of %s.", failed, english.Count(len(units), "unit"))
	}
	switch missing := missingInputs(units); {
	case len(missing) == 1:
		text += " Not read: " + missing[0] + "."
	case len(missing) > 1:
		text += " Not read: " + english.Count(len(missing), "input") + "."
	}
	return text
}

func (r review) summary() string {
	if r.single() {
		return summary(r[0].Plan)
	}
	counts := map[plan.Verdict]int{}
	affected := r.affected()
	for _, target := range affected {
		counts[target.verdict()]++
	}
	var parts []string
	for _, verdict := range worstFirst {
		if n := counts[verdict]; n > 0 && verdict == failed {
			parts = append(parts, fmt.Sprintf("%d not planned", n))
		} else if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, verdict))
		}
	}
	if n := len(r) - len(affected); n > 0 {
		parts = append(parts, fmt.Sprintf("%d unchanged", n))
	}
	return english.Count(len(r), "cluster") + ": " + strings.Join(parts, ", ") + "."
}

// staleSnapshots returns the snapshot warnings of the unchanged targets, which have no section of their own.
func (r review) staleSnapshots(now time.Time) []string {
	var warnings []string
	for _, t := range r {
		if r.single() || !t.unchanged() {
			continue
		}
		if warning := SnapshotWarning(t.Plan.SnapshotTime, now); warning != "" {
			warnings = append(warnings, t.Name+": "+warning)
		}
	}
	return warnings
}

func (t Target) unchanged() bool {
	return t.verdict() == plan.Allowed && len(t.Plan.Changes) == 0 && !disrupts(t.Plan.Forecast)
}

// withOwnClusterNamed returns a copy in which the source's own cluster has a name, if it is one of several.
func (r review) withOwnClusterNamed() review {
	named := slices.Clone(r)
	for i := range named {
		if named[i].Name == "" && !r.single() {
			named[i].Name = "this cluster"
		}
	}
	return named
}

// withRepoPaths returns a copy whose origins are paths from the repository's root.
func (r review) withRepoPaths() review {
	rooted := slices.Clone(r)
	for i, target := range rooted {
		if target.Err != nil || target.Dir == "" {
			continue
		}
		root := func(origin string) string {
			if origin == "" || !isLocal(origin) {
				return origin
			}
			return path.Join(target.Dir, origin)
		}
		p := *target.Plan
		p.Changes, p.Findings = slices.Clone(p.Changes), slices.Clone(p.Findings)
		for j := range p.Changes {
			p.Changes[j].Origin = root(p.Changes[j].Origin)
		}
		for j := range p.Findings {
			p.Findings[j].Origin = root(p.Findings[j].Origin)
		}
		rooted[i].Plan = &p
	}
	return rooted
}

// isLocal is false for an origin in a remote base or chart.
func isLocal(origin string) bool { return !strings.Contains(origin, "://") && !path.IsAbs(origin) }
