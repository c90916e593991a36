package health

import (
	"slices"
	"strings"
)

// role is what a type of condition is for.
type role int

const (
	informs role = iota
	// summarises is the controller's verdict on the whole object: Ready.
	summarises
	// reportsPart is good when True, and about one part or stage: DatabaseReady.
	reportsPart
	// reportsFailure is bad when True: Degraded, FetchFailed.
	reportsFailure
	// reportsWork is True while something is under way: Reconciling.
	reportsWork
)

var (
	summaryTypes = wordSet(`ready available healthy succeeded complete completed`)
	workTypes    = wordSet(`creating deleting initializing installing issuing pending progress progressing provisioning
		reconciling rolling scaling terminating updating upgrading`)
	// Conditions that end in these describe a mode, so False is no shortfall.
	modeWords = wordSet(`active current enabled updated created started up`)
	// Conditions that end in these are achievements, beside those among goodWords.
	partWords = wordSet(`launched refs registered resolved scheduled`)
	// A Progressing condition whose reason ends in one of these is about work that is over.
	doneWords = wordSet(`available complete completed ready reconciled succeeded`)
)

func roleOf(conditionType string) role {
	words := phraseOf(conditionType[strings.LastIndex(conditionType, "/")+1:])
	switch {
	case len(words) == 1 && summaryTypes[words[0]]:
		return summarises
	case words.failure(), words.negated() && goodWords[words.last()]:
		return reportsFailure
	case workTypes[words.last()], len(words) == 2 && workTypes[words[0]] && !goodWords[words[1]]:
		return reportsWork
	case modeWords[words.last()], words.negated():
		return informs
	case goodWords[words.last()], partWords[words.last()]:
		return reportsPart
	}
	return informs
}

// conditionSigns reads a list of conditions, and says whether one of them sums the object up.
func conditionSigns(all conditions, generation int64) (signs []Result, summarised bool) {
	all = slices.DeleteFunc(slices.Clone(all), func(c condition) bool {
		// What a controller stopped updating is out of date, but a summary is never passed over.
		return c.lags(generation) && roleOf(c.Type) != summarises
	})
	ready := all.get("Ready")
	settled := ready.isTrue() || all.get("Completed").isTrue() || all.get("Complete").isTrue()
	var parts []Result
	for _, c := range all {
		if c.Type == "Stalled" || c.Type == "Reconciling" {
			continue // standardSignal reads these.
		}
		c = all.get(c.Type)
		switch roleOf(c.Type) {
		case summarises:
			// Beside Ready, Complete only tells a finished run from a running one.
			if c.isTrue() || !ready.isTrue() || !strings.HasPrefix(c.Type, "Complete") {
				signs, summarised = append(signs, c.achievement()), true
			}
		case reportsFailure:
			if c.isTrue() {
				signs = slices.Insert(signs, 0, c.as(Degraded))
			}
		case reportsWork:
			parts = append(parts, c.work())
		case reportsPart:
			if sign := c.achievement(); !settled || sign.Status == Degraded {
				parts = append(parts, sign)
			}
		case informs:
			if c.isFalse() && phraseOf(c.Reason).failure() && !settled {
				parts = append(parts, c.as(Degraded))
			}
		}
	}
	// Of two equally bad signals the first is reported, and a final failure must be that one.
	standard := standardSignal(all)
	if standard.Final {
		return slices.Concat([]Result{standard}, signs, parts), summarised
	}
	if standard != (Result{}) {
		signs = append(signs, standard)
	}
	return append(signs, parts...), summarised
}

// achievement reads a condition that is good when True. Short of that, its
// reason and severity tell a failure from work under way.
func (c condition) achievement() Result {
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
	case reason.mentions(pausedWords) && !reason.negated() && roleOf(c.Type) == reportsPart:
		return Result{} // That part is turned off.
	case !reason.busy() && phraseOf(c.Message).mentions(plainFailureWords):
		return c.as(Degraded)
	}
	return c.as(Progressing)
}

// inForce reports whether a condition is the best that a kind with no Ready has to say.
func (c condition) inForce() bool {
	return c.isTrue() && (c.Type == "Active" || strings.HasSuffix(c.Type, "UpToDate"))
}

// plainFailureWords are those that mean failure even in the middle of a sentence.
var plainFailureWords = wordSet(`cannot denied error failed failure forbidden invalid unable`)

// work follows Deployments too, whose Progressing stays True once they are done, and turns False on failure.
func (c condition) work() Result {
	reason := phraseOf(c.Reason)
	switch {
	case c.isFalse() && c.Type == "Progressing" && reason.failure():
		return c.as(Degraded)
	case c.Type == "Progressing" && c.Status == "Unknown", c.isTrue() && (!doneWords[reason.last()] || reason.negated() || slices.Contains(reason, "waiting")):
		return c.as(Progressing)
	}
	return Result{}
}
