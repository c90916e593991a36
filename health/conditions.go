package health

import (
	"slices"
	"strings"
)

// conditionRole says how to read a type of condition.
type conditionRole int

const (
	roleInformational conditionRole = iota
	// roleSummary is the controller's verdict on the whole object, such as Ready.
	roleSummary
	// roleComponent is about one component or stage, and is good when True, such as DatabaseReady.
	roleComponent
	// roleFailure is bad when True, such as Degraded or FetchFailed.
	roleFailure
	// roleActivity is True while work is in progress, such as Upgrading.
	roleActivity
)

var (
	summaryTypes  = wordSet(`ready available healthy succeeded complete completed`)
	activityWords = wordSet(`creating deleting initializing installing issuing pending progress progressing provisioning
		reconciling rolling scaling terminating updating upgrading`)
	// A condition type that ends in one of these describes a mode, so False is not a problem.
	modeWords = wordSet(`active current enabled updated created started up`)
	// A condition type that ends in one of these, or in one of goodWords, is about a component.
	componentWords = wordSet(`launched refs registered resolved scheduled`)
	// A Progressing condition whose reason ends in one of these reports work that has finished.
	doneWords = wordSet(`available complete completed ready reconciled succeeded`)
)

func roleOf(conditionType string) conditionRole {
	words := phraseOf(conditionType[strings.LastIndex(conditionType, "/")+1:])
	switch {
	case len(words) == 1 && summaryTypes[words[0]]:
		return roleSummary
	case words.failure(), words.negated() && goodWords[words.last()]:
		return roleFailure
	case activityWords[words.last()], len(words) == 2 && activityWords[words[0]] && !goodWords[words[1]]:
		return roleActivity
	case modeWords[words.last()], words.negated():
		return roleInformational
	case goodWords[words.last()], componentWords[words.last()]:
		return roleComponent
	}
	return roleInformational
}

// conditionSignals turns conditions into signals. It also reports whether one of them summarises the whole object.
func conditionSignals(all conditions, generation int64) (signals []Result, summarised bool) {
	all = slices.DeleteFunc(slices.Clone(all), func(c condition) bool {
		// Ignore conditions about an older generation, but never a summary.
		return c.lags(generation) && roleOf(c.Type) != roleSummary
	})
	ready := all.get("Ready")
	settled := ready.isTrue() || all.get("Completed").isTrue() || all.get("Complete").isTrue()
	var details []Result
	for _, c := range all {
		if c.Type == "Stalled" || c.Type == "Reconciling" {
			continue // standardSignal reads these.
		}
		c = all.get(c.Type)
		switch roleOf(c.Type) {
		case roleSummary:
			// When Ready is True, Complete=False only means that the object is still running.
			if c.isTrue() || !ready.isTrue() || !strings.HasPrefix(c.Type, "Complete") {
				signals, summarised = append(signals, c.asPositive()), true
			}
		case roleFailure:
			// Some kinds list a condition only while it holds, and give it no status.
			if c.isTrue() || c.Status == "" {
				signals = slices.Insert(signals, 0, c.as(Degraded))
			}
		case roleActivity:
			details = append(details, c.asActivity())
		case roleComponent:
			if signal := c.asPositive(); !settled || signal.Status == Degraded {
				details = append(details, signal)
			}
		case roleInformational:
			if c.isFalse() && phraseOf(c.Reason).failure() && !settled {
				details = append(details, c.as(Degraded))
			}
		}
	}
	// Of two equally bad signals the first is reported, and a final failure must be that one.
	standard := standardSignal(all)
	if standard.Final {
		return slices.Concat([]Result{standard}, signals, details), summarised
	}
	if standard != (Result{}) {
		signals = append(signals, standard)
	}
	return append(signals, details...), summarised
}

// asPositive reads a condition that is good when True. If it is not True, its reason, severity and message decide
// between Degraded and Progressing.
func (c condition) asPositive() Result {
	reason := phraseOf(c.Reason)
	switch {
	case c.isTrue() && strings.HasPrefix(c.Type, "Complete") && reason.failure():
		return c.as(Degraded)
	case c.isTrue() && c.Type == "Running" && c.Reason == "Running":
		return Result{} // The Operator SDK's Ansible operators say this of a reconciliation.
	case c.isTrue():
		return c.as(Healthy)
	case !c.isFalse():
		return c.as(Progressing)
	case reason.failure(), c.fields.text("severity") == "Error":
		return c.as(Degraded)
	case reason.mentions(pausedWords) && !reason.negated() && roleOf(c.Type) == roleComponent:
		return Result{} // The component is turned off.
	case !reason.busy() && phraseOf(c.Message).mentions(messageFailureWords):
		return c.as(Degraded)
	}
	return c.as(Progressing)
}

// impliesReady reports whether a condition can stand in for Ready, on a kind that has no Ready.
func (c condition) impliesReady() bool {
	return c.isTrue() && (c.Type == "Active" || strings.HasSuffix(c.Type, "UpToDate"))
}

// messageFailureWords mean failure even in the middle of a sentence.
var messageFailureWords = wordSet(`cannot denied error failed failure forbidden invalid unable`)

// asActivity reads a condition that reports work in progress. It also handles Progressing as a Deployment sets it:
// still True when the work is done, and False on failure.
func (c condition) asActivity() Result {
	reason := phraseOf(c.Reason)
	switch {
	case c.isFalse() && c.Type == "Progressing" && reason.failure():
		return c.as(Degraded)
	case c.Type == "Progressing" && c.Status == "Unknown", c.isTrue() && (!doneWords[reason.last()] || reason.negated() || slices.Contains(reason, "waiting")):
		return c.as(Progressing)
	}
	return Result{}
}
