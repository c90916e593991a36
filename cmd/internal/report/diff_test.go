package report

import (
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

func TestFieldDiffs(t *testing.T) {
	long := strings.Repeat("x", 500)
	kept := strings.Repeat("x", 40)
	for name, c := range map[string]struct {
		before, after any
		want          string
	}{
		"scalar":           {int64(2), int64(3), "~ f: 2 → 3"},
		"only the type":    {"1", int64(1), `~ f: "1" → 1`},
		"only a space":     {"a", "a ", "~ f: a → 'a '"},
		"false is a value": {nil, false, "+ f: false"},
		"emptied":          {"a", "", `~ f: a → ""`},
		"empty map":        {nil, map[string]any{}, "+ f: {}"},
		"removed list":     {[]any{"a", "b"}, nil, "- f:\n-   - a\n-   - b"},
		"list":             {[]any{"a", "b"}, []any{"a", "c"}, "~ f:\n    - a\n-   - b\n+   - c"},
		"final newline":    {"a\nb", "a\nb\n", "~ f:\n    … 2 unchanged lines\n~   (only the final newline differs)"},
		"long line":        {long + "a" + long, long + "b" + long, "~ f:\n-   …" + kept + "a" + kept + "…\n+   …" + kept + "b" + kept + "…"},
		"lines": {
			"1\n2\n3\n4\nold\n5\n6\n7\n8\n9\n", "1\n2\n3\n4\nnew\n5\n6\n7\n8\n9\n",
			"~ f:\n    … 2 unchanged lines\n    3\n    4\n-   old\n+   new\n    5\n    6\n    … 3 unchanged lines",
		},
	} {
		var lines []string
		for _, line := range diffOf(plan.Change{Action: plan.Update, Diff: []plan.FieldDiff{{Path: "f", Before: c.before, After: c.after}}}) {
			lines = append(lines, string(line.Mark)+" "+line.Text)
		}
		if got := strings.Join(lines, "\n"); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}

func TestUnknownContentIsNeverShownAsChanged(t *testing.T) {
	lines := diffOf(plan.Change{
		Action: plan.Update, UnknownPaths: []string{"data"},
		Diff: []plan.FieldDiff{{Path: "data.token", Before: "(secret)", After: "(secret, changed)"}},
	})
	if len(lines) != 1 || lines[0].Mark != unknown {
		t.Errorf("got %v", lines)
	}
}
