package report

import (
	"bufio"
	"io"
	"strings"
	"unicode/utf8"
)

// text writes lines for a terminal or a log. Every string passes through it on
// the way out, so that none can escape being made printable.
type text struct {
	out   *bufio.Writer
	style Style
	// started is set once there is a line for a gap to follow.
	started bool
}

func writeText(w io.Writer, style Style, write func(*text)) error {
	t := &text{out: bufio.NewWriter(w), style: style}
	write(t)
	return t.out.Flush()
}

// span is a run of text in one colour.
type span struct {
	color color
	text  string
}

// line writes spans as one line, however long.
func (t *text) line(spans ...span) {
	var line strings.Builder
	for _, s := range spans {
		line.WriteString(t.style.paint(s.color, oneLine(s.text)))
	}
	t.out.WriteString(defuseLogCommands(line.String()) + "\n") //nolint:errcheck // Flush reports it
	t.started = true
}

// defuseLogCommands keeps a CI runner from obeying a line of its own log:
// GitHub's acts on a leading "::", and on "##[" anywhere.
func defuseLogCommands(line string) string {
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		line = strings.Replace(line, "::", `\::`, 1)
	}
	return strings.ReplaceAll(line, "##[", `##\[`)
}

// para writes prose after a label, with further lines hanging under the first.
func (t *text) para(label span, c color, prose string) {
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

func (t *text) gap() {
	if t.started {
		t.line()
	}
}

func (t *text) heading(title string) {
	t.gap()
	t.line(span{bold, title})
}

// list writes the first of some items, and says how many it folded.
func list[T any](t *text, items []T, usual int, write func(T)) {
	shown := t.style.limit(len(items), usual)
	for _, item := range items[:shown] {
		write(item)
	}
	if shown < len(items) {
		t.line(span{dim, "  " + folded(len(items)-shown, "more")})
	}
}

// bullets writes a titled list of sentences, or nothing if there are none.
func (t *text) bullets(title string, items []string) {
	if len(items) == 0 {
		return
	}
	t.heading(title)
	list(t, items, 10, func(s string) { t.para(span{plain, "  · "}, plain, s) })
}
