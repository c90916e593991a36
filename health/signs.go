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

// isLesserState accepts such keys as jobStatus, but not those about the past or a wish.
func isLesserState(key string) bool {
	words := phraseOf(key)
	return !isMainState(key) && len(words) > 1 && slices.Contains([]string{"phase", "state", "status", "health"}, words.last()) &&
		!slices.Contains([]string{"desired", "previous", "target"}, words[0])
}

// stateSigns reads the fields that name a phase or a state.
func stateSigns(status fields, accept func(key string) bool) []Result {
	var signs []Result
	for _, key := range sortedKeys(status) {
		value, _ := status[key].(string)
		if value == "" || !accept(key) {
			continue
		}
		if meaning := phraseOf(value).meaning(); meaning != "" {
			detail := cmp.Or(status.text("message"), status.text("reason"), status.text("error"), status.text("description"))
			signs = append(signs, Result{Status: meaning, Reason: camelCase(value), Message: detailed(key+" is "+value, detail)})
		}
	}
	return signs
}

func camelCase(text string) string {
	var joined strings.Builder
	words := phraseOf(text)
	for _, word := range words[:min(len(words), 4)] {
		joined.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return joined.String()
}

func errorSigns(status fields) []Result {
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

func flagSigns(status fields) []Result {
	var signs []Result
	for _, key := range []string{"ready", "readyToUse", "healthy", "applied"} {
		switch value := status[key]; {
		case value == true:
			signs = append(signs, result(Healthy, "Ready", "%s is true", key))
		case value == false && key == "healthy":
			signs = append(signs, result(Degraded, "Unhealthy", "healthy is false"))
		case value == false:
			signs = append(signs, result(Progressing, "NotReady", "%s", detailed(key+" is false", status.text("message"))))
		}
	}
	return signs
}

// replicaSigns reads the counts of a kind that imitates a Deployment or a DaemonSet.
func replicaSigns(s subject) []Result {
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

var pastWords = wordSet(`events histories history last previous`)

// parts yields the objects one level inside a status, but for those about the past.
func parts(status fields) iter.Seq2[string, fields] {
	return func(yield func(string, fields) bool) {
		for _, key := range sortedKeys(status) {
			if key == "conditions" || phraseOf(key).mentions(pastWords) {
				continue
			}
			for _, part := range append(status.list(key), status.at(key)) {
				if part != nil && !yield(key, part) {
					return
				}
			}
		}
	}
}

// within says which part a sign is about. No part speaks for the whole as to giving up.
func (r Result) within(part string) Result {
	r.Message, r.Final = part+": "+r.Message, false
	return r
}

// partSigns reads the lesser states of a status, and its parts.
func partSigns(status fields, generation int64) []Result {
	signs := slices.Concat(stateSigns(status, isLesserState), fractionSigns(status))
	for key, part := range parts(status) {
		inner, _ := conditionSigns(conditionsOf(part), generation)
		for _, sign := range slices.Concat(inner, stateSigns(part, isMainState), fractionSigns(part)) {
			signs = append(signs, sign.within(key))
		}
	}
	// One part that is turned off does not suspend the whole.
	return slices.DeleteFunc(signs, func(sign Result) bool { return sign.Status == Suspended })
}

func failedParts(status fields) []Result {
	var signs []Result
	for key, part := range parts(status) {
		if sign := worst(stateSigns(part, isMainState)); sign.Status == Degraded {
			signs = append(signs, sign.within(key))
		}
	}
	return signs
}

// fractionSigns reads such fields as ready: "1/3".
func fractionSigns(status fields) []Result {
	var signs []Result
	for _, key := range sortedKeys(status) {
		value, _ := status[key].(string)
		match := fraction.FindStringSubmatch(value)
		if match == nil || !slices.Contains([]string{"ready", "replicas"}, phraseOf(key).last()) {
			continue
		}
		have, _ := strconv.Atoi(match[1])
		switch want, _ := strconv.Atoi(match[2]); {
		case have < want:
			signs = append(signs, result(Progressing, "NotReady", "%s is %s", key, value))
		case want > 0:
			signs = append(signs, result(Healthy, "Ready", "%s is %s", key, value))
		}
	}
	return signs
}
