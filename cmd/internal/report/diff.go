package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/utils/diff"
	"github.com/sergi/go-diff/diffmatchpatch"
	"go.yaml.in/yaml/v3"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
)

const (
	// contextLines are kept on each side of a changed line.
	contextLines = 2
	// inlineWidth is the longest that the two values of "a → b" may be together.
	inlineWidth = 64
	// maxLineLength is the length at which a folded diff cuts a line.
	maxLineLength = 400
	// diffTimeout limits the search for the shortest diff. After a timeout the diff is longer, but still correct.
	diffTimeout = 2 * time.Second
)

// mark is the first column of a diff.
type mark string

const (
	added   mark = "+"
	removed mark = "-"
	changed mark = "~"
	unknown mark = "?"
	same    mark = " "
)

type diffLine struct {
	Mark mark
	Text string
}

// diffOf gives all the lines of a change's diff.
func diffOf(c plan.Change) []diffLine {
	var lines []diffLine
	for _, field := range c.Diff {
		if !isRedundant(c, field) {
			lines = append(lines, fieldLines(field)...)
		}
	}
	if len(c.Diff) == 0 && c.Action != plan.Create {
		for _, path := range c.ChangedPaths {
			lines = append(lines, diffLine{changed, path})
		}
	}
	for _, path := range c.UnknownPaths {
		lines = append(lines, diffLine{unknown, path + ": possibly changed (cannot be compared)"})
	}
	return lines
}

// isRedundant reports whether a field only repeats what other lines of the diff say.
func isRedundant(c plan.Change, field plan.FieldDiff) bool {
	if field.Before != nil && field.After != nil {
		return fieldpath.Within(field.Path, c.UnknownPaths...)
	}
	if c.Action != plan.Create {
		return false
	}
	if metadata, ok := field.After.(map[string]any); ok && field.Path == "metadata" {
		for key := range metadata {
			if key != "name" && key != "namespace" {
				return false
			}
		}
		return true
	}
	return field.Path == "apiVersion" || field.Path == "kind"
}

func fieldLines(field plan.FieldDiff) []diffLine {
	switch {
	case field.Before == nil && field.After == nil:
		return []diffLine{{changed, field.Path}}
	case field.Before == nil:
		return oneSide(added, field.Path, field.After)
	case field.After == nil:
		return oneSide(removed, field.Path, field.Before)
	}
	before, beforeIsBlock := valueText(field.Before)
	after, afterIsBlock := valueText(field.After)
	header := diffLine{changed, field.Path + ":"}
	switch {
	case beforeIsBlock || afterIsBlock:
		return append([]diffLine{header}, lineDiff(before, after)...)
	case len(before)+len(after) <= inlineWidth:
		return []diffLine{{changed, field.Path + ": " + before + " → " + after}}
	}
	before, after = trimCommon(before, after)
	return []diffLine{header, {removed, "  " + before}, {added, "  " + after}}
}

func oneSide(m mark, path string, value any) []diffLine {
	text, isBlock := valueText(value)
	if !isBlock {
		return []diffLine{{m, path + ": " + text}}
	}
	return append([]diffLine{{m, path + ":"}}, marked(m, text)...)
}

// valueText formats a value as YAML, so that "1" and 1 look different. isBlock is set if the value needs lines of
// its own.
func valueText(value any) (text string, isBlock bool) {
	switch value := value.(type) {
	case string:
		if strings.Contains(value, "\n") {
			return value, true
		}
	case map[string]any:
		isBlock = len(value) > 0
	case []any:
		isBlock = len(value) > 0
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value), false
	}
	if isBlock {
		return out.String(), true
	}
	return strings.TrimSuffix(out.String(), "\n"), false
}

func marked(m mark, text string) []diffLine {
	var lines []diffLine
	for line := range strings.Lines(text) {
		lines = append(lines, diffLine{m, "  " + strings.TrimSuffix(line, "\n")})
	}
	return lines
}

// lineDiff compares two texts, and folds the long runs that they share.
func lineDiff(before, after string) []diffLine {
	var lines []diffLine
	chunks := diff.DoWithTimeout(withNewline(before), withNewline(after), diffTimeout)
	for i, chunk := range chunks {
		switch chunk.Type {
		case diffmatchpatch.DiffDelete:
			lines = append(lines, marked(removed, chunk.Text)...)
		case diffmatchpatch.DiffInsert:
			lines = append(lines, marked(added, chunk.Text)...)
		case diffmatchpatch.DiffEqual:
			lines = append(lines, foldShared(marked(same, chunk.Text), i > 0, i < len(chunks)-1)...)
		}
	}
	if withNewline(before) == withNewline(after) && before != after {
		lines = append(lines, diffLine{changed, "  (only the final newline differs)"})
	}
	return lines
}

func withNewline(s string) string { return strings.TrimSuffix(s, "\n") + "\n" }

func foldShared(lines []diffLine, followsChange, precedesChange bool) []diffLine {
	head, tail := 0, 0
	if followsChange {
		head = contextLines
	}
	if precedesChange {
		tail = contextLines
	}
	hidden := len(lines) - head - tail
	if hidden < 2 {
		return lines
	}
	return slices.Concat(lines[:head], []diffLine{{same, "  " + folded(hidden, "unchanged lines")}}, lines[len(lines)-tail:])
}

// trimCommon removes most of the common prefix and suffix of two long lines, so that shortening the lines does not
// hide their difference.
func trimCommon(before, after string) (string, string) {
	const keep = 40
	a, b := []rune(before), []rune(after)
	if max(len(a), len(b)) <= maxLineLength/2 {
		return before, after
	}
	prefix, suffix := 0, 0
	for prefix < min(len(a), len(b)) && a[prefix] == b[prefix] {
		prefix++
	}
	for suffix < min(len(a), len(b))-prefix && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	trim := func(line []rune) string {
		start, end := max(prefix-keep, 0), len(line)-max(suffix-keep, 0)
		s := string(line[start:end])
		if start > 0 {
			s = "…" + s
		}
		if end < len(line) {
			s += "…"
		}
		return s
	}
	return trim(a), trim(b)
}

// foldDiff keeps the start of a diff, and says how much it left out.
func foldDiff(lines []diffLine, usual int, style Style) []diffLine {
	if style.Full {
		return lines
	}
	shown := slices.Clone(lines[:style.limit(len(lines), usual)])
	for i := range shown {
		shown[i].Text = shorten(shown[i].Text, maxLineLength)
	}
	if hidden := len(lines) - len(shown); hidden > 0 {
		shown = append(shown, diffLine{same, folded(hidden, "more lines (--full shows them)")})
	}
	return shown
}
