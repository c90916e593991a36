package health

import (
	"cmp"
	"slices"
)

// gatewayConditions reads one list of Gateway API conditions, in which the required types must be True.
func gatewayConditions(s subject, all conditions, required ...string) Result {
	var signals []Result
	for _, kind := range []string{"Accepted", "ResolvedRefs", "Programmed"} {
		switch c := all.get(kind); {
		case c.Type == "" && slices.Contains(required, kind):
			signals = append(signals, result(Progressing, "Pending", "is not yet %s", kind))
		case c.Type == "":
		case c.lags(s.generation()):
			signals = append(signals, s.notObserved())
		case c.isFalse() && kind != "Programmed" && c.Reason != "Pending":
			signals = append(signals, c.as(Degraded))
		default:
			signals = append(signals, c.asPositive())
		}
	}
	if invalid, ok := all.firstTrue("Conflicted", "PartiallyInvalid"); ok && !invalid.lags(s.generation()) {
		signals = append(signals, invalid.as(Degraded))
	}
	return worst(signals)
}

func gatewayClass(s subject) Result { return gatewayConditions(s, s.conditions(), "Accepted") }

func gateway(s subject) Result {
	signals := []Result{gatewayConditions(s, s.conditions(), "Accepted", "Programmed")}
	for _, listener := range s.list("status.listeners") {
		signals = append(signals, gatewayConditions(s, conditionsOf(listener)).within("listener "+listener.text("name")))
	}
	return worst(signals)
}

// routeOrPolicy judges a Gateway API route by its parents' conditions, or a policy by its ancestors'.
func routeOrPolicy(s subject) Result {
	var signals []Result
	answered := 0
	for _, parent := range slices.Concat(s.list("status.parents"), s.list("status.ancestors")) {
		all := conditionsOf(parent)
		// The entry of a parent that was removed from the spec may never be cleaned up.
		if len(all) > 0 && !slices.ContainsFunc(all, func(c condition) bool { return !c.lags(s.generation()) }) {
			continue
		}
		signal := gatewayConditions(s, all, "Accepted")
		if name := cmp.Or(parent.text("parentRef.name"), parent.text("ancestorRef.name")); name != "" {
			signal = signal.within(name)
		}
		signals = append(signals, signal)
		answered++
	}
	if wanted := max(len(s.items("spec.parentRefs")), 1); answered < wanted {
		signals = append(signals, result(Progressing, "Pending", "%d of %d parents have answered for this generation", answered, wanted))
	}
	return worst(signals)
}

// gloo reads Gloo Edge's states. Older releases write the state as a number, and newer ones write a state for each
// installation.
func gloo(s subject) Result {
	reports := []fields{s.at("status")}
	installations := s.at("status.statuses")
	for _, name := range sortedKeys(installations) {
		report, _ := installations[name].(map[string]any)
		reports = append(reports, report)
	}
	names := []string{"Pending", "Accepted", "Rejected", "Warning"}
	var signals []Result
	for _, report := range reports {
		state := report.text("state")
		if n, numbered := report.integer("state"); numbered && n >= 0 && n < int64(len(names)) {
			state = names[n]
		}
		signals = append(signals, stateSignals(fields{"state": state, "reason": report.text("reason")}, isMainState)...)
	}
	return cmp.Or(worst(signals), awaitingStatus)
}
