package health

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

const (
	reasonNoStatus         = "NoStatus"
	reasonNoReadyCondition = "NoReadyCondition"
	// reactionTime is how long a controller that reports no generation gets to react to a new spec.
	reactionTime = 5 * time.Second
	// silenceTime is how old an object must be before its lack of a status suggests that none will come.
	silenceTime = 30 * time.Second
)

var (
	exists         = result(Healthy, "Exists", "exists")
	awaitingStatus = result(Progressing, reasonNoStatus, "its controller has not reported a status yet")
)

// existence is the rule of a kind that has no health beyond being there.
func existence(subject) Result { return exists }

// general is the rule of a custom resource that has none of its own. Where the
// conventions may never give an answer, it says what to do about that.
func general(s subject) Result {
	verdict := custom(conventions)(s)
	created := s.time("metadata.creationTimestamp")
	silent := (verdict.Reason == reasonNoStatus || verdict.Reason == reasonNoReadyCondition) && !created.IsZero() && s.now.Sub(created) > silenceTime
	if silent || verdict.Status == Unknown {
		return verdict.and("if that is normal for its kind, add an assessor or annotate it " + healthAnnotation + ": ignore")
	}
	return verdict
}

// custom puts the checks that hold for every custom resource around a project's
// own rule. Where that rule has no opinion, the usual conventions decide.
func custom(judge rule) rule {
	return func(s subject) Result {
		if paused, ok := pauseOf(s); ok {
			return paused
		}
		if lag, stale := lagOf(s); stale {
			return lag
		}
		if blank(s.get("status")) && !reportsSomething(s) {
			return withoutStatus(s)
		}
		verdict := judge(s)
		if verdict == (Result{}) {
			verdict = conventions(s)
		}
		if datesItsStatus(s) {
			return verdict
		}
		// Nothing shows that a failure, or a success, is not left over from the previous spec.
		verdict.Final = false
		if verdict.Status == Healthy && justChanged(s) {
			return s.notObserved()
		}
		return verdict
	}
}

func pauseOf(s subject) (Result, bool) {
	for _, path := range []string{
		"spec.suspend", "spec.suspended", "spec.paused", "spec.pause",
		"spec.updateStrategy.paused", "spec.updateStrategy.rollingUpdate.paused",
	} {
		if s.flag(path) {
			return result(Suspended, "Paused", "%s is set", path), true
		}
	}
	// A condition outlasts the pause that it reports.
	if _, stale := s.unobserved(); stale {
		return Result{}, false
	}
	paused, ok := s.conditions().firstTrue("Paused", "Suspended", "ReconciliationPaused")
	return paused.as(Suspended), ok && !paused.lags(s.generation())
}

// lagOf also consults the conditions, which is where many controllers keep the generation.
func lagOf(s subject) (Result, bool) {
	if lag, stale := s.unobserved(); stale {
		// Flux and others advance the status's own generation only on success.
		if ready := s.conditions().get("Ready"); !ready.isTrue() && ready.fields.count("observedGeneration") >= s.generation() {
			return ready.achievement(), true
		}
		return lag, true
	}
	lagging, current := false, s.has("status.observedGeneration")
	for _, c := range s.conditions() {
		if c.lags(s.generation()) && c.Type == "Ready" && !current {
			return s.notObserved(), true
		}
		lagging = lagging || c.lags(s.generation())
	}
	current = current || slices.ContainsFunc(s.conditions(), func(c condition) bool {
		return c.fields.count("observedGeneration") >= s.generation()
	})
	return s.notObserved(), lagging && !current
}

func datesItsStatus(s subject) bool {
	_, dated := s.integer("status.observedGeneration")
	return dated || slices.ContainsFunc(s.conditions(), func(c condition) bool { return c.fields.has("observedGeneration") })
}

// justChanged reports whether the spec was written a moment ago, and the status not since.
func justChanged(s subject) bool {
	written := s.specWritten()
	if s.generation() < 2 || s.now.Sub(written).Abs() > reactionTime {
		return false
	}
	reported := s.lastWrite("f:status", "status")
	return !reported.IsZero() && reported.Before(written)
}

// blank reports whether a value holds nothing but zeros, as a status does that a client serialised and no controller wrote.
func blank(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			if !blank(field) {
				return false
			}
		}
		return true
	case []any:
		return len(value) == 0
	}
	return value == nil || value == "" || value == false || value == int64(0)
}

// reportsSomething covers the statuses in which a zero is a verdict.
func reportsSomething(s subject) bool {
	return s.has("status.ready") || s.has("status.healthy") || s.has("status.replicas") && s.countOr("spec.replicas", 1) == 0
}

func withoutStatus(s subject) Result {
	if neverReports(s) {
		return exists
	}
	switch has, err := s.around.HasStatus(s.kind); {
	case err != nil:
		return awaitingStatus.and(unchecked("whether its CRD gives it a status", err))
	case has:
		return awaitingStatus
	}
	return exists
}

// conventions weighs everything in a status that has a usual meaning. The worst sign wins.
func conventions(s subject) Result {
	status := s.at("status")
	state := stateSigns(status, isMainState)
	if paused := worst(state); paused.Status == Suspended {
		return paused
	}
	fromConditions, summarised := conditionSigns(s.conditions(), s.generation())
	signs := slices.Concat(fromConditions, state, errorSigns(status), flagSigns(status))
	if summarised {
		// The controller has weighed the details already, so only a part that has failed outright counts.
		signs = append(signs, failedParts(status)...)
	} else {
		signs = slices.Concat(signs, replicaSigns(s), partSigns(status, s.generation()))
	}
	if verdict := worst(signs); verdict != (Result{}) {
		return verdict
	}
	return withoutSigns(s)
}

func withoutSigns(s subject) Result {
	if neverReports(s) {
		return exists
	}
	status := s.at("status")
	for _, key := range sortedKeys(status) {
		if value, _ := status[key].(string); value != "" && isMainState(key) {
			return result(Unknown, "UnknownState", "status.%s is %q, whose meaning is not known", key, value)
		}
	}
	// A count of zero is left out of a status.
	if wanted := s.count("spec.replicas"); wanted > 0 {
		return result(Progressing, reasonNoReadyCondition, "reports none of its %d replicas as ready", wanted)
	}
	unread := slices.DeleteFunc(s.conditions(), func(c condition) bool { return c.isFalse() && roleOf(c.Type) == reportsFailure })
	if i := slices.IndexFunc(unread, condition.inForce); i >= 0 && !slices.ContainsFunc(unread, func(c condition) bool { return !c.isTrue() }) {
		return unread[i].as(Healthy)
	}
	if len(unread) > 0 {
		var types []string
		for _, c := range unread {
			types = append(types, c.Type)
		}
		return result(Progressing, reasonNoReadyCondition, "none of its conditions (%s) says that it is ready", strings.Join(types, ", "))
	}
	if datesItsStatus(s) || len(s.conditions()) > 0 {
		return result(Healthy, "Observed", "its controller has seen it, and reports no trouble")
	}
	return result(Unknown, "UnknownStatus", "nothing in its status has a known meaning")
}

var severity = []Status{"", Healthy, Suspended, Unknown, Progressing, Degraded}

// worst returns the first of the gravest signs, or the zero Result if there are none.
func worst(signs []Result) Result {
	return slices.MaxFunc(append(signs, Result{}), func(a, b Result) int {
		return cmp.Compare(slices.Index(severity, a.Status), slices.Index(severity, b.Status))
	})
}
