package drain

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/english"
)

// explainExhausted follows a budget that allows nothing to the pod that it waits for.
func (w *world) explainExhausted(b *block, exhausted *budget, evicted *pod) {
	standing := fmt.Sprintf("%s (%s) needs %s and has %d", exhausted.ref, exhausted.rule(),
		english.Count(exhausted.terms.desired, "ready pod"), exhausted.healthy)
	// Were all its pods ready and that still too few, repairing one would not help.
	var missing *pod
	living := 0
	for _, p := range exhausted.pods {
		if p.role == terminatingPod {
			continue
		}
		living++
		if !p.ready && (missing == nil || missing == evicted || p.left != nil && missing.left == nil) {
			missing = p
		}
	}
	if missing == nil || living <= exhausted.terms.desired && evicted.ready {
		b.because(reasonNoSlack, standing+", so none may go")
		return
	}
	b.because("", standing)
	w.explainUnready(b, missing)
}

// explainUnready adds the links from a pod that is not ready to the root cause.
func (w *world) explainUnready(b *block, p *pod) {
	switch {
	case p.gone && p.left != nil:
		b.because(reasonNotReplaced, fmt.Sprintf("%s is evicted from %s, and no controller replaces it", p.ref, p.left.name()))
	case p.gone && !p.unschedulable:
		b.because(reasonUnready, fmt.Sprintf("%s is not ready", p.ref))
	case p.node == nil && p.awaited() != nil:
		b.because("", fmt.Sprintf("%s is not created until %s is ready", p.title(), p.awaited().ref))
		w.explainUnready(b, p.awaited())
	case p.node == nil:
		b.because(reasonUnschedulable, fmt.Sprintf("%s cannot be scheduled: %s", p.title(), w.newAttempt(p).whyUnschedulable()))
	case !p.node.ready:
		b.because(reasonUnready, fmt.Sprintf("%s is on %s, which is not Ready", p.title(), p.node.name()))
	case w.pullFault(p.shape, p.node) != nil && p.ailment == "":
		b.pull = w.pullFault(p.shape, p.node)
		where := p.node.name()
		if b.pull.credential && w.pulls.credential != nil {
			where += ", which has not been updated"
		}
		b.because(reasonPullFails, fmt.Sprintf("%s cannot pull %s on %s", p.title(), b.pull.image, where), b.pull.why())
	case p.left != nil:
		b.because(reasonUnready, fmt.Sprintf("%s is taken to fail as that pod does (%s)", p.title(), p.ailment))
	case p.ailment != "" && p.ailment != notReady:
		b.because(reasonUnready, fmt.Sprintf("%s is not ready: %s", p.ref, p.ailment))
	default:
		b.because(reasonUnready, fmt.Sprintf("%s is not ready", p.ref))
	}
}

// rootCause is the last link of why a pod is not ready.
func (w *world) rootCause(p *pod) string {
	var b block
	w.explainUnready(&b, p)
	return b.Chain[len(b.Chain)-1]
}

func (p *pod) title() string {
	if p.left != nil {
		return "the replacement of " + p.ref.String()
	}
	return p.ref.String()
}

func shortName(ref plan.Ref) string { return ref.Namespace + "/" + ref.Name }

func listOf(items []string) string { return english.First(10, items) }

var plainWord = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._=-]*$`)

// word makes a name one word of a shell command. A snapshot may hold any text as a name.
func word(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
