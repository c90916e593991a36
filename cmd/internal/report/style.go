package report

import (
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

// Style says how to present a report. The zero Style is plain text for a pipe.
type Style struct {
	Color bool
	// Width is the terminal's, in columns. It is 0 for anything else, where
	// lines are not wrapped.
	Width int
	// Full turns off the folding of long diffs and lists.
	Full bool
	// ApproveCommand, if set, is advised for a held plan in place of sync --approve.
	ApproveCommand string
	// Now is what a snapshot's age is measured from; the present if zero.
	Now time.Time

	// measure gives a terminal's size at this moment, and is nil for anything else.
	measure func() (columns, rows int)
}

// StyleFor returns the style that suits w.
func StyleFor(w io.Writer, noColor bool) Style {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return Style{}
	}
	measure := func() (columns, rows int) {
		columns, rows, err := term.GetSize(int(file.Fd()))
		if err != nil || columns <= 0 || rows <= 0 {
			return 80, 24
		}
		return columns, rows
	}
	width, _ := measure()
	return Style{Color: !noColor && os.Getenv("NO_COLOR") == "", Width: width, measure: measure}
}

func (s Style) now() time.Time {
	if s.Now.IsZero() {
		return time.Now()
	}
	return s.Now
}

// limit returns how many of count items to show. That is normally at most usual.
func (s Style) limit(count, usual int) int {
	// Saying "1 more" takes as much room as showing it.
	if s.Full || count <= usual+1 {
		return count
	}
	return usual
}

// color holds the parameters of an ANSI SGR sequence.
type color string

const (
	plain  color = ""
	bold   color = "1"
	dim    color = "2"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
)

func (c color) bold() color { return "1;" + c }

func (s Style) paint(c color, text string) string {
	if !s.Color || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}
