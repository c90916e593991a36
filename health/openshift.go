package health

import (
	"cmp"
	"strings"
)

// machineConfigPool reports a failure ahead of a new generation: a stuck pool
// must never read as one that is still rolling out.
func machineConfigPool(s subject) Result {
	all := s.conditions()
	total, updated := s.count("status.machineCount"), s.count("status.updatedMachineCount")
	rolling := result(Progressing, "Updating", "%d of %d nodes are updated", updated, total)
	// NodeDegraded comes first because it quotes the node; Degraded often has no message.
	if failed, ok := all.firstTrue("NodeDegraded", "RenderDegraded", "Degraded"); ok {
		return Result{Status: Degraded, Reason: failed.Type, Message: cmp.Or(failed.Message, failed.Reason)}.withClause(rolling.Message)
	}
	if lag, stale := s.unobserved(); stale {
		return lag
	}
	rendered := s.text("spec.configuration.name")
	switch {
	case len(all) == 0:
		return awaitingStatus
	case all.get("Updated").isTrue() && rendered == s.text("status.configuration.name") && updated == total:
		if ready := s.count("status.readyMachineCount"); ready < total {
			return result(Progressing, "NodesNotReady", "%d of %d nodes are ready", ready, total)
		}
		return result(Healthy, "Updated", "%s at %s", counted(total, "node is", "nodes are"), rendered)
	case s.flag("spec.paused"):
		return result(Suspended, "Paused", "is paused").withClause(rolling.Message)
	}
	return rolling
}

// nodeConfig reads a KubeletConfig or a ContainerRuntimeConfig. Their conditions
// are a log, in which older releases write a Failure with the status False.
func nodeConfig(s subject) Result {
	all := s.conditions()
	if len(all) == 0 {
		return awaitingStatus
	}
	latest := all[len(all)-1]
	if latest.Type == "Failure" {
		return latest.as(Degraded)
	}
	return latest.asPositive()
}

func clusterOperator(s subject) Result {
	all := s.conditions()
	available, degraded, progressing := all.get("Available"), all.get("Degraded"), all.get("Progressing")
	switch {
	case degraded.isTrue():
		return degraded.as(Degraded)
	case progressing.isTrue():
		return progressing.as(Progressing)
	case available.isFalse():
		return available.as(Degraded)
	case !available.isTrue() || !degraded.isFalse():
		return result(Progressing, reasonNoStatus, "has not yet reported that it is Available and not Degraded")
	}
	return available.as(Healthy)
}

func clusterVersion(s subject) Result {
	all := s.conditions()
	if failed, ok := all.firstTrue("Failing", "Invalid"); ok {
		return failed.as(Degraded)
	}
	if accepted := all.get("ReleaseAccepted"); accepted.isFalse() {
		return accepted.as(Degraded)
	}
	history := s.list("status.history")
	if len(history) == 0 {
		return awaitingStatus
	}
	latest := history[0]
	for _, field := range []string{"image", "version"} {
		if wanted := s.text("spec.desiredUpdate." + field); wanted != "" && wanted != latest.text(field) {
			return result(Progressing, "UpdateNotStarted", "has not started its update to %s", wanted)
		}
	}
	if latest.text("state") != "Completed" {
		return result(Progressing, "Updating", "%s", withDetail("is updating to "+latest.text("version"), all.get("Progressing").Message))
	}
	return result(Healthy, "Completed", "is at %s", latest.text("version"))
}

// route is served as soon as one router admits it.
func route(s subject) Result {
	verdict := result(Progressing, "NotAdmitted", "no router has admitted it yet")
	for _, router := range s.list("status.ingress") {
		switch admitted := conditionsOf(router).get("Admitted"); {
		case admitted.isTrue():
			return result(Healthy, "Admitted", "is admitted by router %s", router.text("routerName"))
		case admitted.isFalse():
			verdict = admitted.as(Degraded)
		}
	}
	return verdict
}

// openShiftOperator reads the operator.openshift.io kinds. They have conditions for every sub-controller. Only the
// types that end in Degraded, Progressing or Available count.
func openShiftOperator(s subject) Result {
	var signals []Result
	for _, c := range s.conditions() {
		switch {
		case strings.HasSuffix(c.Type, "Degraded") && c.isTrue():
			signals = append(signals, c.as(Degraded))
		case strings.HasSuffix(c.Type, "Progressing") && c.isTrue(), strings.HasSuffix(c.Type, "Available") && !c.isTrue():
			signals = append(signals, c.as(Progressing))
		case strings.HasSuffix(c.Type, "Available"):
			signals = append(signals, c.as(Healthy))
		}
	}
	if s.kind.Kind == "IngressController" && s.conditions().get("Available").Type == "" {
		signals = append(signals, result(Progressing, reasonNoStatus, "has not yet reported that it is Available"))
	}
	return cmp.Or(worst(signals), exists)
}

// subscription is done when OLM has installed the version that it resolved.
func subscription(s subject) Result {
	all := s.conditions()
	if failed, ok := all.firstTrue("InstallPlanFailed", "ResolutionFailed", "BundleUnpackFailed"); ok {
		return failed.as(Degraded)
	}
	installed, state := s.text("status.installedCSV"), s.text("status.state")
	pending := all.get("InstallPlanPending")
	switch catalogs := all.get("CatalogSourcesUnhealthy"); {
	case state == "UpgradeFailed":
		return result(Degraded, state, "could not install %s", s.text("status.currentCSV"))
	case installed != "" && state == "AtLatestKnown" && !pending.isTrue():
		return result(Healthy, state, "has installed %s", installed)
	case installed != "" && pending.isTrue() && pending.Reason == "RequiresApproval":
		return result(Healthy, pending.Reason, "has installed %s; an upgrade awaits approval", installed)
	case all.get("InstallPlanMissing").isTrue():
		return all.get("InstallPlanMissing").as(Degraded)
	case catalogs.isTrue():
		return catalogs.as(Degraded)
	case pending.isTrue():
		return pending.as(Progressing)
	}
	return result(Progressing, cmp.Or(state, "Resolving"), "has not installed %s yet", cmp.Or(s.text("status.currentCSV"), "its operator"))
}

// byPhase reads only the phase. It is for kinds whose conditions are a history, such as OLM's.
func byPhase(s subject) Result {
	if s.text("status.phase") == "RequiresApproval" {
		return result(Progressing, "RequiresApproval", "awaits approval")
	}
	return cmp.Or(worst(stateSignals(s.at("status"), isMainState)), awaitingStatus)
}

func catalogSource(s subject) Result {
	state := s.text("status.connectionState.lastObservedState")
	if state == "" {
		return awaitingStatus.withClause(s.text("status.message"))
	}
	return result(cmp.Or(phraseOf(state).meaning(), Progressing), camelCase(state), "its connection is %s", state)
}
