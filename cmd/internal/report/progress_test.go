package report

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

func TestProgressInAPipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := NewProgress(&out, Style{})
		p.Event(engine.Event{Type: engine.StepStarted, Step: 1})
		p.Event(engine.Event{Type: engine.Written, Object: web, Action: plan.Update})
		p.Event(engine.Event{Type: engine.Awaiting, Object: web, Message: "0 of 3 ready"})
		time.Sleep(15 * time.Second)
		p.Event(engine.Event{Type: engine.Awaiting, Object: web, Message: "2 of 3 ready"})
		time.Sleep(3 * time.Minute)
		p.Event(engine.Event{Type: engine.Settled, Object: web, Message: "Healthy"})
		time.Sleep(time.Hour)
		p.Close()
		golden(t, "progress.txt", out.String())
	})
}

// screen returns what a terminal would show after the output.
func screen(output string) []string {
	output = strings.NewReplacer(wrapOff, "", wrapOn, "").Replace(output)
	var rows []string
	for _, token := range regexp.MustCompile("\x1b\\[(\\d+)A\r\x1b\\[J|[^\x1b\n]*\n").FindAllStringSubmatch(output, -1) {
		if up, err := strconv.Atoi(token[1]); err == nil {
			rows = rows[:len(rows)-up]
		} else {
			rows = append(rows, strings.TrimSuffix(token[0], "\n"))
		}
	}
	return rows
}

func TestProgressOnATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		width, height := 60, 40
		p := NewProgress(&out, Style{Width: width, measure: func() (int, int) { return width, height }})
		for i := range 20 {
			p.Event(engine.Event{Type: engine.Awaiting, Object: plan.Ref{Kind: "Job", Name: fmt.Sprint(i)}, Message: strings.Repeat("slow\n", 40)})
		}
		time.Sleep(time.Second)
		p.Event(engine.Event{Type: engine.Notice, Message: "kept"})
		time.Sleep(6500 * time.Millisecond)
		expectOnScreen := func(wanted ...string) {
			var rows []string
			p.update(func() { rows = screen(out.String()) })
			mustContain(t, strings.Join(rows, "\n"), wanted...)
			if list := rows[1:]; len(list) >= height {
				t.Errorf("%d rows would scroll off a screen of %d", len(list), height)
			}
			for _, row := range rows {
				if utf8.RuneCountInString(row) >= width {
					t.Errorf("a terminal of %d columns would wrap %q", width, row)
				}
			}
		}
		expectOnScreen("waiting for Job 0 (7s)", "… 12 more")
		p.update(func() { width, height = 40, 10 })
		time.Sleep(time.Second)
		expectOnScreen("waiting for Job 0 (8s)", "… 17 more")
		p.Close()
		p.Close()
		if rows := screen(out.String()); len(rows) != 1 || rows[0] != "  ! kept" {
			t.Errorf("left on the screen: %q", rows)
		}
	})
}
