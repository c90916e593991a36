package health

import (
	"cmp"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func sortedKeys(f fields) []string { return slices.Sorted(maps.Keys(f)) }

func isMainState(key string) bool {
	return slices.Contains([]string{
		"phase", "state", "status", "health", "compliant", "currentState", "currentStatus", "overallStatus", "printableStatus", "updateStatus",
	}, key)
}

// isSecondaryState accepts keys such as jobStatus, but not those that hold a desired or a previous state.
func isSecondaryState(key string) bool {
	words := phraseOf(key)
	return !isMainState(key) && len(words) > 1 && slices.Contains([]string{"phase", "state", "status", "health"}, words.last()) &&
		!slices.Contains([]string{"desired", "previous", "target"}, words[0])
}

// stateSignals reads the fields that name a phase or a state.
func stateSignals(status fields, accept func(key string) bool) []Result {
	var signals []Result
	for _, key := range sortedKeys(status) {
		value, _ := status[key].(string)
		if value == "" || !accept(key) {
			continue
		}
		if meaning := phraseOf(value).meaning(); meaning != "" {
			detail := cmp.Or(status.text("message"), status.text("reason"), status.text("error"), status.text("description"))
			signals = append(signals, Result{Status: meaning, Reason: camelCase(value), Message: withDetail(key+" is "+value, detail)})
		}
	}
	return signals
}

func camelCase(text string) string {
	var joined strings.Builder
	words := phraseOf(text)
	for _, word := range words[:min(len(words), 4)] {
		joined.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return joined.String()
}

func errorSignals(status fields) []Result {
	for _, path := range []string{"failureMessage", "failureReason", "error.message", "error", "errorMessage", "errMsg"} {
		if message := strings.TrimSpace(status.text(path)); message != "" {
			return []Result{{Status: Degraded, Reason: "Error", Message: message}}
		}
	}
	for _, item := range status.items("errors") {
		entry, _ := item.(map[string]any)
		text, _ := item.(string)
		if message := cmp.Or(text, fields(entry).text("message")); message != "" {
			return []Result{{Status: Degraded, Reason: "Error", Message: message}}
		}
	}
	return nil
}

func flagSignals(status fields) []Result {
	var signals []Result
	for _, key := range []string{"ready", "readyToUse", "healthy", "applied"} {
		switch value := status[key]; {
		case value == true:
			signals = append(signals, result(Healthy, "Ready", "%s is true", key))
		case value == false && key == "healthy":
			signals = append(signals, result(Degraded, "Unhealthy", "healthy is false"))
		case value == false:
			signals = append(signals, result(Progressing, "NotReady", "%s", withDetail(key+" is false", status.text("message"))))
		}
	}
	return signals
}

// replicaSignals reads the counts of a kind that imitates a Deployment or a DaemonSet.
func replicaSignals(s subject) []Result {
	wanted, counts := firstCount(s.fields, "status.desiredNumberScheduled", "status.desiredReplicas", "spec.replicas", "status.replicas")
	available, reported := firstCount(s.at("status"), "numberReady", "readyReplicas", "availableReplicas", "updatedReadyReplicas")
	updated, rolls := firstCount(s.at("status"), "updatedNumberScheduled", "updatedReplicas")
	if !counts || !reported && !rolls {
		return nil
	}
	if !rolls || s.has("spec.updateStrategy.partition") || s.has("spec.updateStrategy.rollingUpdate.partition") {
		updated = wanted
	}
	return []Result{replicas{wanted: wanted, total: s.count("status.replicas"), updated: updated, available: available}.rollout()}
}

func firstCount(f fields, paths ...string) (int64, bool) {
	for _, path := range paths {
		if n, ok := f.integer(path); ok {
			return n, true
		}
	}
	return 0, false
}

var fraction = regexp.MustCompile(`^(\d+)/(\d+)$`)

var historyWords = wordSet(`events histories history last previous`)

// components yields the objects one level inside a status, except for those that hold history.
func components(status fields) iter.Seq2[string, fields] {
	return func(yield func(string, fields) bool) {
		for _, key := range sortedKeys(status) {
			if key == "conditions" || phraseOf(key).mentions(historyWords) {
				continue
			}
			for _, component := range append(status.list(key), status.at(key)) {
				if component != nil && !yield(key, component) {
					return
				}
			}
		}
	}
}

// within prefixes the message with a component's name. A component's failure is never final for the whole object.
func (r Result) within(component string) Result {
	r.Message, r.Final = component+": "+r.Message, false
	return r
}

// componentSignals reads the secondary states of a status, and its components.
func componentSignals(status fields, generation int64) []Result {
	signals := slices.Concat(stateSignals(status, isSecondaryState), fractionSignals(status))
	for key, component := range components(status) {
		inner, _ := conditionSignals(conditionsOf(component), generation)
		for _, signal := range slices.Concat(inner, stateSignals(component, isMainState), fractionSignals(component)) {
			signals = append(signals, signal.within(key))
		}
	}
	// A component that is turned off does not make the whole object Suspended.
	return slices.DeleteFunc(signals, func(signal Result) bool { return signal.Status == Suspended })
}

func failedComponents(status fields) []Result {
	var signals []Result
	for key, component := range components(status) {
		if signal := worst(stateSignals(component, isMainState)); signal.Status == Degraded {
			signals = append(signals, signal.within(key))
		}
	}
	return signals
}

// fractionSignals reads such fields as ready: "1/3".
func fractionSignals(status fields) []Result {
	var signals []Result
	for _, key := range sortedKeys(status) {
		value, _ := status[key].(string)
		match := fraction.FindStringSubmatch(value)
		if match == nil || !slices.Contains([]string{"ready", "replicas"}, phraseOf(key).last()) {
			continue
		}
		have, _ := strconv.Atoi(match[1])
		switch want, _ := strconv.Atoi(match[2]); {
		case have < want:
			signals = append(signals, result(Progressing, "NotReady", "%s is %s", key, value))
		case want > 0:
			signals = append(signals, result(Healthy, "Ready", "%s is %s", key, value))
		}
	}
	return signals
}
