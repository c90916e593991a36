package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// textWriter writes lines for a terminal or a log. All output goes through it, so every string is made printable.
type textWriter struct {
	out   *bufio.Writer
	style Style
	// started is set once a line has been written.
	started bool
}

func writeText(w io.Writer, style Style, write func(*textWriter)) error {
	t := &textWriter{out: bufio.NewWriter(w), style: style}
	write(t)
	return t.out.Flush()
}

// span is a run of text in one colour.
type span struct {
	color color
	text  string
}

// line writes spans as one line, however long.
func (t *textWriter) line(spans ...span) {
	var line strings.Builder
	for _, s := range spans {
		line.WriteString(t.style.paint(s.color, oneLine(s.text)))
	}
	t.out.WriteString(escapeLogCommands(line.String()) + "\n") //nolint:errcheck // Flush reports it
	t.started = true
}

// escapeLogCommands keeps a CI runner from treating a line of output as a command. GitHub's runner acts on a
// leading "::", and on "##[" anywhere.
func escapeLogCommands(line string) string {
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		line = strings.Replace(line, "::", `\::`, 1)
	}
	return strings.ReplaceAll(line, "##[", `##\[`)
}

// para writes wrapped text after a label, and indents further lines to match the first.
func (t *textWriter) para(label span, c color, prose string) {
	indent := utf8.RuneCountInString(label.text)
	width := 0
	if t.style.Width > 0 {
		width = max(t.style.Width-indent, 30)
	}
	for paragraph := range strings.SplitSeq(strings.TrimRight(Printable(prose), "\n"), "\n") {
		for _, line := range wrap(paragraph, width) {
			t.line(label, span{c, line})
			label = span{plain, strings.Repeat(" ", max(indent, 2))}
		}
	}
}

// wrap breaks s at spaces. A width of 0 leaves it whole.
func wrap(s string, width int) []string {
	if width == 0 || utf8.RuneCountInString(s) <= width {
		return []string{s}
	}
	var lines []string
	line := ""
	for _, word := range splitWords(s) {
		switch {
		case line == "":
			line = word
		case utf8.RuneCountInString(line)+1+utf8.RuneCountInString(word) > width:
			lines = append(lines, line)
			line = word
		default:
			line += " " + word
		}
	}
	return append(lines, line)
}

func (t *textWriter) gap() {
	if t.started {
		t.line()
	}
}

func (t *textWriter) heading(title string) {
	t.gap()
	t.line(span{bold, title})
}

// list writes the first of some items, and says how many it folded.
func list[T any](t *textWriter, items []T, usual int, write func(T)) {
	shown := t.style.limit(len(items), usual)
	for _, item := range items[:shown] {
		write(item)
	}
	if shown < len(items) {
		t.line(span{dim, "  " + folded(len(items)-shown, "more")})
	}
}

// bullets writes a titled list of sentences, or nothing if there are none.
func (t *textWriter) bullets(title string, items []string) {
	if len(items) == 0 {
		return
	}
	t.heading(title)
	list(t, items, 10, func(s string) { t.para(span{plain, "  · "}, plain, s) })
}

// aligned returns the lines of a table, the column names first.
func aligned(columns []string, rows [][]string) (lines [][]span) {
	rows = append([][]string{columns}, rows...)
	widths := make([]int, len(columns))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(oneLine(cell)))
		}
	}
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
		lines = append(lines, spans)
	}
	return lines
}
