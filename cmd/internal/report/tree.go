package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/english"
)

// Tree prints nested units, each beneath its parent. They must be in that order.
func Tree(w io.Writer, units []plan.NestedUnit, style Style) error {
	return writeText(w, style, func(t *textWriter) {
		t.branches(units, nil, "")
		t.gap()
		opened := len(units) - len(unopened(units))
		t.line(span{bold, fmt.Sprintf("%s: %d opened, %d not opened.", english.Count(len(units), "unit"), opened, len(units)-opened)})
	})
}

// branches writes the units that parent makes. units has those, each followed by all that is beneath it.
func (t *textWriter) branches(units []plan.NestedUnit, parent *plan.Ref, indent string) {
	isChild := func(u plan.NestedUnit) bool { return u.Parent == nil || parent != nil && *u.Parent == *parent }
	for len(units) > 0 {
		u, next := units[0], slices.IndexFunc(units[1:], isChild)+1
		twig, below := "├─ ", "│  "
		if next == 0 {
			next, twig, below = len(units), "└─ ", "   "
		}
		spans := []span{{dim, indent + twig}, {bold, u.Unit.String()}}
		if tags := unitTags(u); len(tags) > 0 {
			spans = append(spans, span{yellow, " (" + strings.Join(tags, "; ") + ")"})
		}
		if u.Source != "" {
			spans = append(spans, span{dim, "  " + u.Source})
		}
		t.line(spans...)
		if !u.Opened {
			t.para(span{dim, indent + below + "  "}, yellow, "not opened: "+strings.Join(strings.Fields(u.Reason), " "))
		}
		if len(u.Missing) > 0 {
			t.para(span{dim, indent + below + "  "}, dim, "not known: "+strings.Join(u.Missing, ", "))
		}
		t.branches(units[1:next], &u.Unit, indent+below)
		units = units[next:]
	}
}

func unitTags(u plan.NestedUnit) (tags []string) {
	if u.Cluster != "" {
		tags = append(tags, "to "+u.Cluster)
	}
	if u.Suspended {
		tags = append(tags, "suspended")
	}
	if u.Deleted {
		tags = append(tags, "deleted")
	}
	return tags
}

func unopened(units []plan.NestedUnit) []plan.NestedUnit {
	return slices.DeleteFunc(slices.Clone(units), func(u plan.NestedUnit) bool { return u.Opened })
}

// foldUnitsAbove is how many units with the same cause get a line each.
const foldUnitsAbove = 10

// unopenedReasons lists the units that are not opened, and that no finding names already.
func unopenedReasons(p *plan.Plan) (reasons []string) {
	named := map[plan.Ref]bool{}
	for _, finding := range p.Findings {
		named[finding.Object] = true
	}
	listed := slices.DeleteFunc(unopened(p.Units), func(u plan.NestedUnit) bool { return named[u.Unit] && (u.Changed || p.Base == "") })
	// A reason starts with a URL or a file, and ends with the cause.
	causeOf := func(u plan.NestedUnit) string {
		return strings.TrimPrefix(u.Reason[max(0, strings.LastIndex(u.Reason, ": ")):], ": ")
	}
	byCause := map[string][]string{}
	for _, u := range listed {
		byCause[causeOf(u)] = append(byCause[causeOf(u)], u.Unit.String())
	}
	for _, u := range listed {
		switch same := byCause[causeOf(u)]; {
		case len(same) <= foldUnitsAbove:
			reasons = append(reasons, u.Unit.String()+": "+u.Reason)
		case same[0] == u.Unit.String():
			reasons = append(reasons, fmt.Sprintf("%s (gitopsctl tree lists them): %s", english.First(3, same), causeOf(u)))
		}
	}
	return reasons
}

// missingInputs returns the inputs that could not be read, each with the units that need it.
func missingInputs(units []plan.NestedUnit) (lines []string) {
	neededBy := map[string][]string{}
	for _, u := range units {
		for _, input := range u.Missing {
			neededBy[input] = append(neededBy[input], u.Unit.String())
		}
	}
	for _, input := range slices.Sorted(maps.Keys(neededBy)) {
		lines = append(lines, input+", for "+english.First(3, neededBy[input]))
	}
	return lines
}
