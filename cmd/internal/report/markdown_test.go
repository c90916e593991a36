package report

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// renderMarkdown reads GitHub-flavoured Markdown, and returns the elements that
// it makes, the text outside code elements, and all the text.
func renderMarkdown(t *testing.T, source string) (elements []string, outsideCode, all string) {
	t.Helper()
	var page strings.Builder
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	check(t, parser.Convert([]byte(source), &page))
	root, err := html.Parse(strings.NewReader(page.String()))
	check(t, err)
	for node := range root.Descendants() {
		switch {
		case node.Type == html.ElementNode && node.Data != "code":
			elements = append(elements, node.Data)
		case node.Type == html.TextNode:
			all += node.Data
			if node.Parent.Data != "code" {
				outsideCode += node.Data
			}
		}
	}
	return elements, outsideCode, all
}

func TestHostileTextMakesNoMarkup(t *testing.T) {
	elements, outsideCode, all := renderMarkdown(t, render(t, "markdown", hostileTargets()...))
	for _, element := range []string{"script", "img", "a", "em", "h1"} {
		if slices.Contains(elements, element) {
			t.Errorf("hostile text made a <%s>", element)
		}
	}
	// A git host acts on these after rendering, except inside code.
	if found := regexp.MustCompile(`@team|#12|:tada:|/merge|example\.invalid|<script`).FindString(outsideCode); found != "" {
		t.Errorf("%q is outside a code span", found)
	}
	if cells := len(slices.DeleteFunc(elements, func(e string) bool { return e != "td" })); cells != 2*len(tableColumns) {
		t.Errorf("the table has %d cells", cells)
	}
	mustContain(t, all, "<script>window.pwned=1</script>", "[link](https://example.invalid)", "**bold**")
	mustContain(t, outsideCode, "2 clusters: 1 not planned, 1 held.")
}

func TestProseReadsBackAsItWasWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Split("` `` * _ ~ \\ [ ] ( ) < > & # ! | - + = : . 1 a www. &lt; $", " ")
	pieces = append(pieces, " ", " ", "\n", "`cmd", "arg`")
	for range 2000 {
		var s string
		for range 1 + random.IntN(10) {
			s += pieces[random.IntN(len(pieces))]
		}
		elements, _, text := renderMarkdown(t, "- "+prose(s+" end"))
		want := strings.Join(strings.Fields(s+" end"), " ")
		// The backticks of a quoted command become its code span.
		if strings.ReplaceAll(strings.TrimSpace(text), "`", "") != strings.ReplaceAll(want, "`", "") || strings.Join(elements, " ") != "html head body ul li" {
			t.Fatalf("%q, written as %q, reads as %q in %v", s, prose(s), text, elements)
		}
	}
}

func TestAQuotedCommandStaysWhole(t *testing.T) {
	const fix = "loosen it (`kubectl patch pdb search -p '{}'`); or wait"
	if got := prose(fix); got != fix {
		t.Errorf("Markdown: %s", got)
	}
	if got := wrap(fix, 20); len(got) != 3 || got[1] != "(`kubectl patch pdb search -p '{}'`);" {
		t.Errorf("wrapped: %q", got)
	}
}

func TestCommentFitsAndCountsWhatItLeftOut(t *testing.T) {
	p := largePlan(1, 3000)
	for i := range 2000 {
		p.Findings = append(p.Findings, plan.Finding{Policy: "gates.noisy", Level: plan.Warn, Message: fmt.Sprint("ünïcödé warning ", i)})
	}
	p.Findings = append(p.Findings, plan.Finding{Policy: "gates.last", Level: plan.Hold, Message: strings.Repeat("long ", 50_000)})
	p.Changes = append(p.Changes, plan.Change{Object: plan.Ref{Kind: "Namespace", Name: "precious"}, Action: plan.Delete, Step: 9})

	comment := render(t, "markdown", Target{Plan: p})
	if len(comment) > commentLimit || len(comment) < commentLimit*9/10 {
		t.Errorf("the comment has %d bytes", len(comment))
	}
	mustContain(t, comment, "Stuck at worker-412", "gates.last", "Namespace precious", "--approve", "```diff", "**Plan: ")
	for noun, c := range map[string]struct{ shown, total int }{
		"changes":  {strings.Count(comment, "<details>") + strings.Count(comment, "<div>"), len(p.Changes)},
		"findings": {len(regexp.MustCompile(`- \*\*(warn|hold)`).FindAllString(comment, -1)), len(p.Findings)},
	} {
		mustContain(t, comment[strings.Index(comment, "Left out"):], " "+strconv.Itoa(c.total-c.shown)+" "+noun)
	}
	if strings.Count(comment, "<details>") != strings.Count(comment, "</details>") {
		t.Error("a fold was cut in half")
	}
}

func TestCommentOfManyClustersFits(t *testing.T) {
	var targets []Target
	for i := range 700 {
		targets = append(targets, Target{Name: fmt.Sprint("cluster-", i), Plan: stuckPlan()})
	}
	comment := render(t, "markdown", targets...)
	if len(comment) > commentLimit {
		t.Errorf("the comment has %d bytes", len(comment))
	}
	mustContain(t, comment, "Left out", "table rows", "700 clusters: 700 held.")
}
