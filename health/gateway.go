package health

import (
	"cmp"
	"slices"
)

// gatewayConditions reads one list of Gateway API conditions, in which the required types must be True.
func gatewayConditions(s subject, all conditions, required ...string) Result {
	var signs []Result
	for _, kind := range []string{"Accepted", "ResolvedRefs", "Programmed"} {
		switch c := all.get(kind); {
		case c.Type == "" && slices.Contains(required, kind):
			signs = append(signs, result(Progressing, "Pending", "is not yet %s", kind))
		case c.Type == "":
		case c.lags(s.generation()):
			signs = append(signs, s.notObserved())
		case c.isFalse() && kind != "Programmed" && c.Reason != "Pending":
			signs = append(signs, c.as(Degraded))
		default:
			signs = append(signs, c.achievement())
		}
	}
	if flawed, ok := all.firstTrue("Conflicted", "PartiallyInvalid"); ok && !flawed.lags(s.generation()) {
		signs = append(signs, flawed.as(Degraded))
	}
	return worst(signs)
}

func gatewayClass(s subject) Result { return gatewayConditions(s, s.conditions(), "Accepted") }

func gateway(s subject) Result {
	signs := []Result{gatewayConditions(s, s.conditions(), "Accepted", "Programmed")}
	for _, listener := range s.list("status.listeners") {
		signs = append(signs, gatewayConditions(s, conditionsOf(listener)).within("listener "+listener.text("name")))
	}
	return worst(signs)
}

// attached judges a route by its parents, or a policy by its ancestors.
func attached(s subject) Result {
	var signs []Result
	answered := 0
	for _, parent := range slices.Concat(s.list("status.parents"), s.list("status.ancestors")) {
		all := conditionsOf(parent)
		// The entry of a parent that the spec no longer names can stay behind for good.
		if len(all) > 0 && !slices.ContainsFunc(all, func(c condition) bool { return !c.lags(s.generation()) }) {
			continue
		}
		sign := gatewayConditions(s, all, "Accepted")
		if name := cmp.Or(parent.text("parentRef.name"), parent.text("ancestorRef.name")); name != "" {
			sign = sign.within(name)
		}
		signs = append(signs, sign)
		answered++
	}
	if wanted := max(len(s.items("spec.parentRefs")), 1); answered < wanted {
		signs = append(signs, result(Progressing, "Pending", "%d of %d parents have answered for this generation", answered, wanted))
	}
	return worst(signs)
}

// gloo reads Gloo Edge's states, which older releases write as numbers, and newer ones for each installation.
func gloo(s subject) Result {
	reports := []fields{s.at("status")}
	installations := s.at("status.statuses")
	for _, name := range sortedKeys(installations) {
		report, _ := installations[name].(map[string]any)
		reports = append(reports, report)
	}
	names := []string{"Pending", "Accepted", "Rejected", "Warning"}
	var signs []Result
	for _, report := range reports {
		state := report.text("state")
		if n, numbered := report.integer("state"); numbered && n >= 0 && n < int64(len(names)) {
			state = names[n]
		}
		signs = append(signs, stateSigns(fields{"state": state, "reason": report.text("reason")}, isMainState)...)
	}
	return cmp.Or(worst(signs), awaitingStatus)
}
