package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

const (
	// redrawEvery is how often a terminal's list of waits is brought up to date.
	redrawEvery = 200 * time.Millisecond
	// remindEvery is how often the current waits are repeated when the output is not a terminal. Once the waits
	// are a minute old, they are repeated every minute.
	remindEvery = 10 * time.Second
	// shownWaits is how many of the oldest waits are listed.
	shownWaits = 8
	// These turn a terminal's own wrapping of long lines off and on.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// Progress shows a sync as it runs. A terminal gets a list of what is awaited,
// redrawn in place below the log; anything else gets plain lines.
type Progress struct {
	stop    func()
	stopped chan struct{}

	mu    sync.Mutex
	text  *textWriter
	waits map[plan.Ref]wait
	// drawn counts the lines of the list that are on the terminal.
	drawn    int
	reminded time.Time
}

type wait struct {
	object  plan.Ref
	since   time.Time
	message string
}

// NewProgress starts a display, which the caller must Close.
func NewProgress(w io.Writer, style Style) *Progress {
	done := make(chan struct{})
	p := &Progress{
		stop: sync.OnceFunc(func() { close(done) }), stopped: make(chan struct{}),
		text: &textWriter{out: bufio.NewWriter(w), style: style}, waits: map[plan.Ref]wait{},
	}
	go func() {
		defer close(p.stopped)
		ticker := time.NewTicker(redrawEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				p.tick()
			case <-done:
				return
			}
		}
	}()
	return p
}

// Event shows one event.
func (p *Progress) Event(event engine.Event) {
	p.update(func() {
		switch event.Type {
		case engine.Planned:
			p.planned(event.Plan)
		case engine.StepStarted:
			p.log(span{}, bold, fmt.Sprintf("Step %d", event.Step))
		case engine.Written:
			symbol := actionSymbol(event.Action)
			p.log(span{symbol.color, "  " + symbol.text + " "}, plain, event.Object.String()+" "+pastTense(event.Action))
		case engine.Failed:
			p.log(span{red, "  ✗ "}, plain, fmt.Sprintf("%s %s failed: %s", event.Action, event.Object, event.Message))
		case engine.Awaiting:
			p.awaiting(event)
		case engine.Settled:
			p.settled(event)
		case engine.Notice:
			p.log(span{yellow, "  ! "}, plain, event.Message)
		}
	})
}

// Close removes the list of waits. It may be called more than once.
func (p *Progress) Close() {
	p.stop()
	<-p.stopped
	p.update(p.erase)
}

func (p *Progress) update(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	write()
	_ = p.text.out.Flush() // A failure to show progress must not stop the sync.
}

func (p *Progress) live() bool { return p.text.style.measure != nil }

// log writes a permanent line. The next tick redraws the list of waits below it.
func (p *Progress) log(label span, c color, message string) {
	p.erase()
	p.text.para(label, c, message)
}

func (p *Progress) planned(planned *plan.Plan) {
	if len(planned.Changes) == 0 {
		return
	}
	p.log(span{}, bold, summary(planned))
	if planned.Verdict == plan.Allowed && nodeEffect(planned.Forecast) != "" {
		p.log(span{}, yellow, forecastHeadline(planned.Forecast))
	}
}

func (p *Progress) awaiting(event engine.Event) {
	if len(p.waits) == 0 {
		p.reminded = time.Now()
	}
	w, known := p.waits[event.Object]
	if !known {
		w = wait{object: event.Object, since: time.Now()}
	}
	w.message = event.Message
	p.waits[event.Object] = w
	if !p.live() {
		p.log(span{plain, "  waiting for "}, plain, w.describe())
	}
}

func (p *Progress) settled(event engine.Event) {
	w, known := p.waits[event.Object]
	if !known {
		return
	}
	delete(p.waits, event.Object)
	w.message = event.Message
	p.log(span{dim, "  waited for "}, plain, w.describe())
}

func (w wait) describe() string {
	s := w.object.String()
	if elapsed := time.Since(w.since).Truncate(time.Second); elapsed > 0 {
		s += " (" + elapsed.String() + ")"
	}
	if w.message != "" {
		s += ": " + w.message
	}
	return s
}

func (p *Progress) tick() {
	p.update(func() {
		if p.live() {
			p.redraw()
		} else if p.reminderDue() {
			p.reminded = time.Now()
			for _, line := range p.waitLines("  still waiting for ", shownWaits) {
				p.text.line(span{plain, line})
			}
		}
	})
}

func (p *Progress) reminderDue() bool {
	quiet := time.Since(p.reminded)
	if quiet < remindEvery {
		return false
	}
	for _, w := range p.waits {
		if quiet >= time.Minute || p.reminded.Sub(w.since) < time.Minute {
			return true
		}
	}
	return false
}

func (p *Progress) waitLines(prefix string, most int) []string {
	waits := slices.SortedFunc(maps.Values(p.waits), func(a, b wait) int {
		if order := a.since.Compare(b.since); order != 0 {
			return order
		}
		return a.object.Compare(b.object)
	})
	shown := Style{}.limit(len(waits), most)
	var lines []string
	for _, w := range waits[:shown] {
		lines = append(lines, prefix+w.describe())
	}
	if shown < len(waits) {
		lines = append(lines, "  "+folded(len(waits)-shown, "more"))
	}
	return lines
}

// redraw draws the list of waits, and keeps it within the screen. erase cannot remove rows that the terminal
// wrapped, or rows that have scrolled away.
func (p *Progress) redraw() {
	p.erase()
	if len(p.waits) == 0 {
		return
	}
	width, height := p.text.style.measure()
	p.text.style.Width = width
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	frame := spinner[time.Now().UnixMilli()/redrawEvery.Milliseconds()%int64(len(spinner))]
	var rows []string
	for _, line := range p.waitLines(string(frame)+" waiting for ", min(shownWaits, max(height/2-2, 1))) {
		parts := wrap(strings.ReplaceAll(oneLine(line), "\t", " "), max(width-5, 1))
		rows = append(rows, "  "+strings.TrimSpace(parts[0]))
		if len(parts) > 1 {
			rows = append(rows, "    "+strings.Join(parts[1:], " "))
		}
	}
	// A wide character takes two columns, so a row that seems to fit may not.
	fmt.Fprint(p.text.out, wrapOff)
	for _, row := range rows[:min(len(rows), height-1)] {
		p.text.line(span{yellow, shorten(row, width-1)})
		p.drawn++
	}
	fmt.Fprint(p.text.out, wrapOn)
}

func (p *Progress) erase() {
	if p.drawn > 0 {
		fmt.Fprintf(p.text.out, "\x1b[%dA\r\x1b[J", p.drawn)
		p.drawn = 0
	}
}
