package engine

import (
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// announce reports what is newly awaited, and what no longer is.
func (r *run) announce() {
	awaited := map[*member]bool{}
	for _, m := range r.outlook.awaited {
		awaited[m] = true
	}
	for _, m := range r.members {
		message, waiting := r.waitingFor(m, awaited[m])
		switch {
		case waiting && (!m.announced || message != m.announcement):
			r.emit(Event{Type: Awaiting, Object: m.Ref, Message: message})
		case !waiting && m.announced:
			r.emit(Event{Type: Settled, Object: m.Ref, Message: r.settlement(m)})
		}
		m.announced, m.announcement = waiting, message
	}
}

func (r *run) waitingFor(m *member, awaited bool) (message string, waiting bool) {
	switch {
	case m.stop == plan.Wait && m.change.Step == r.outlook.firstWaitingStep:
		return r.whyWait(m), true
	case m.pending() && m.lastError != nil:
		return r.scrub(m.lastError).Error(), true
	case m.pending() && !m.deleting, m.failure != nil, !awaited && !m.announced, m.health.Final, r.healthy(m):
		return "", false
	default:
		// Once announced, it stays so while other steps go ahead.
		return r.healthOf(m).Message, true
	}
}

// whyWait quotes the finding that names the member, or else the first that says to wait.
func (r *run) whyWait(m *member) string {
	waits := func(f plan.Finding) bool { return f.Level == plan.Wait && !f.Approved }
	at := slices.IndexFunc(r.findings, func(f plan.Finding) bool { return waits(f) && f.Object == m.Ref })
	if at < 0 {
		at = slices.IndexFunc(r.findings, waits)
	}
	return r.findings[at].Policy + ": " + r.findings[at].Message
}

func (r *run) settlement(m *member) string {
	switch {
	case m.failure != nil:
		return "failed"
	case m.pending():
		return "no longer waiting"
	case m.deletes():
		return "gone"
	case m.health.Status.OK():
		return string(m.health.Status)
	default:
		return string(m.health.Status) + ": " + r.healthOf(m).Message
	}
}
