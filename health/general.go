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
	// noStatusHintAge is the age at which an object with no status gets the hint that its kind may never report
	// one.
	noStatusHintAge = 30 * time.Second
)

var (
	exists         = result(Healthy, "Exists", "exists")
	awaitingStatus = result(Progressing, reasonNoStatus, "its controller has not reported a status yet")
)

// existence is the rule for kinds that are Healthy as soon as they exist.
func existence(subject) Result { return exists }

// general is the rule for a custom resource that has no rule of its own. If the object may never report its
// health, the message says what the user can do.
func general(s subject) Result {
	verdict := custom(conventions)(s)
	created := s.time("metadata.creationTimestamp")
	silent := (verdict.Reason == reasonNoStatus || verdict.Reason == reasonNoReadyCondition) && !created.IsZero() && s.now.Sub(created) > noStatusHintAge
	if silent || verdict.Status == Unknown {
		return verdict.withClause("if that is normal for its kind, add an assessor or annotate it " + healthAnnotation + ": ignore")
	}
	return verdict
}

// custom wraps a project's rule in the checks that apply to every custom resource: paused, out of date, and no
// status. If the rule returns the zero Result, conventions decides.
func custom(check rule) rule {
	return func(s subject) Result {
		if paused, ok := pauseOf(s); ok {
			return paused
		}
		if lag, stale := outdatedStatus(s); stale {
			return lag
		}
		if allZero(s.get("status")) && !hasMeaningfulZero(s) {
			return withoutStatus(s)
		}
		verdict := check(s)
		if verdict == (Result{}) {
			verdict = conventions(s)
		}
		if reportsGeneration(s) {
			return verdict
		}
		// Without an observedGeneration, a failure or a success may be left over from the previous spec.
		verdict.Final = false
		if verdict.Status == Healthy && specJustChanged(s) {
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
	// A Paused condition stays until the controller sees the spec that ends the pause.
	if _, stale := s.unobserved(); stale {
		return Result{}, false
	}
	paused, ok := s.conditions().firstTrue("Paused", "Suspended", "ReconciliationPaused")
	return paused.as(Suspended), ok && !paused.lags(s.generation())
}

// outdatedStatus reports whether the status describes an older spec. It also reads the conditions, where many
// controllers keep observedGeneration.
func outdatedStatus(s subject) (Result, bool) {
	if lag, stale := s.unobserved(); stale {
		// Flux and others advance the status's own generation only on success.
		if ready := s.conditions().get("Ready"); !ready.isTrue() && ready.fields.count("observedGeneration") >= s.generation() {
			return ready.asPositive(), true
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

func reportsGeneration(s subject) bool {
	_, hasGeneration := s.integer("status.observedGeneration")
	return hasGeneration || slices.ContainsFunc(s.conditions(), func(c condition) bool { return c.fields.has("observedGeneration") })
}

// specJustChanged reports whether the spec was written within reactionTime, and the status has not been written
// since.
func specJustChanged(s subject) bool {
	written := s.specWritten()
	if s.generation() < 2 || s.now.Sub(written).Abs() > reactionTime {
		return false
	}
	reported := s.lastWrite("f:status", "status")
	return !reported.IsZero() && reported.Before(written)
}

// allZero reports whether a value holds only zeros. A status looks like that when a client serialised it and no
// controller has written it.
func allZero(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			if !allZero(field) {
				return false
			}
		}
		return true
	case []any:
		return len(value) == 0
	}
	return value == nil || value == "" || value == false || value == int64(0)
}

// hasMeaningfulZero reports whether the status has a field whose zero value means something, such as ready: false.
func hasMeaningfulZero(s subject) bool {
	return s.has("status.ready") || s.has("status.healthy") || s.has("status.replicas") && s.countOr("spec.replicas", 1) == 0
}

func withoutStatus(s subject) Result {
	if isStatusless(s) {
		return exists
	}
	switch has, err := s.related.HasStatus(s.kind); {
	case err != nil:
		return awaitingStatus.withClause(unchecked("whether its CRD gives it a status", err))
	case has:
		return awaitingStatus
	}
	return exists
}

// conventions judges a status by the fields that many projects use in the same way. Each field gives a signal,
// which is a Result for that field alone. The worst signal wins.
func conventions(s subject) Result {
	status := s.at("status")
	state := stateSignals(status, isMainState)
	if paused := worst(state); paused.Status == Suspended {
		return paused
	}
	fromConditions, summarised := conditionSignals(s.conditions(), s.generation())
	signals := slices.Concat(fromConditions, state, errorSignals(status), flagSignals(status))
	if summarised {
		// The controller's summary already covers the details, so only a failed component can override it.
		signals = append(signals, failedComponents(status)...)
	} else {
		signals = slices.Concat(signals, replicaSignals(s), componentSignals(status, s.generation()))
	}
	if verdict := worst(signals); verdict != (Result{}) {
		return verdict
	}
	return withoutSignals(s)
}

func withoutSignals(s subject) Result {
	if isStatusless(s) {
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
	unrecognised := slices.DeleteFunc(s.conditions(), func(c condition) bool { return c.isFalse() && roleOf(c.Type) == roleFailure })
	if i := slices.IndexFunc(unrecognised, condition.impliesReady); i >= 0 && !slices.ContainsFunc(unrecognised, func(c condition) bool { return !c.isTrue() }) {
		return unrecognised[i].as(Healthy)
	}
	if len(unrecognised) > 0 {
		var types []string
		for _, c := range unrecognised {
			types = append(types, c.Type)
		}
		return result(Progressing, reasonNoReadyCondition, "none of its conditions (%s) says that it is ready", strings.Join(types, ", "))
	}
	if reportsGeneration(s) || len(s.conditions()) > 0 {
		return result(Healthy, "Observed", "its controller has seen it, and reports no trouble")
	}
	return result(Unknown, "UnknownStatus", "nothing in its status has a known meaning")
}

var severity = []Status{"", Healthy, Suspended, Unknown, Progressing, Degraded}

// worst returns the first of the most severe signals, or the zero Result if there are none.
func worst(signals []Result) Result {
	return slices.MaxFunc(append(signals, Result{}), func(a, b Result) int {
		return cmp.Compare(slices.Index(severity, a.Status), slices.Index(severity, b.Status))
	})
}
