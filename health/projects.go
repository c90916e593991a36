package health

import (
	"cmp"
	"slices"
	"strings"
)

// readyOrFailed reads the projects whose Ready is Unknown while they work, so that False is a failure.
func readyOrFailed(s subject) Result {
	switch ready := s.conditions().get("Ready"); {
	case ready.isTrue():
		return ready.as(Healthy)
	case ready.isFalse():
		return ready.as(Degraded)
	case ready.Type != "":
		return ready.as(Progressing)
	}
	return result(Progressing, reasonNoReadyCondition, "has not yet reported whether it is Ready")
}

func certificate(s subject) Result {
	issuing := s.conditions().get("Issuing")
	switch {
	case issuing.isTrue():
		return issuing.as(Progressing)
	case issuing.isFalse() && issuing.Reason == "Failed" && !issuing.lags(s.generation()):
		return issuing.as(Degraded)
	}
	ready := s.conditions().get("Ready")
	if ready.isFalse() && slices.Contains([]string{"DoesNotExist", "Pending", "InProgress"}, ready.Reason) {
		return ready.as(Progressing)
	}
	return readyOrFailed(s)
}

// externalSecret dates its status in syncedResourceVersion, as GENERATION-HASH.
func externalSecret(s subject) Result {
	verdict := readyOrFailed(s)
	generation, _, _ := strings.Cut(s.text("status.syncedResourceVersion"), "-")
	if synced, ok := number(generation); ok && synced < s.generation() && verdict.Status == Healthy {
		return s.notObserved()
	}
	return verdict
}

// clusterExternalSecret, in older releases, appends a condition for each state that it passes through.
func clusterExternalSecret(s subject) Result {
	all := s.conditions()
	if len(all) == 0 {
		return awaitingStatus
	}
	if latest := all[len(all)-1]; latest.Type != "Ready" && latest.isTrue() {
		return latest.as(Degraded)
	}
	return readyOrFailed(s)
}

// prometheus serves for each workload of the Prometheus Operator.
func prometheus(s subject) Result {
	available, reconciled := s.conditions().get("Available"), s.conditions().get("Reconciled")
	switch {
	case reconciled.isFalse():
		return reconciled.as(Degraded)
	case available.Type == "":
		return awaitingStatus
	case available.lags(s.generation()):
		return s.notObserved()
	case !available.isTrue():
		return available.as(Progressing)
	}
	// The status counts the pods of every shard; spec.replicas, those of one.
	total := s.count("status.replicas")
	return replicas{
		wanted: total, total: total, updated: s.countOr("status.updatedReplicas", total), available: s.countOr("status.availableReplicas", total),
	}.rollout()
}

// clusterAPI leaves to the usual conventions whatever is not a scaling group or a health check.
func clusterAPI(s subject) Result {
	if _, paused := s.at("metadata.annotations")["cluster.x-k8s.io/paused"]; paused {
		return result(Suspended, "Paused", "is paused by annotation")
	}
	if s.kind.Kind == "MachineHealthCheck" {
		return machineHealthCheck(s)
	}
	verdict := conventions(s)
	if wanted, scales := s.integer("spec.replicas"); scales && verdict.Status == Healthy {
		updated, reported := firstCount(s.at("status"), "upToDateReplicas", "updatedReplicas")
		if reported && updated < wanted {
			return result(Progressing, reasonRollingOut, "%d of %d machines are up to date", updated, wanted)
		}
	}
	return verdict
}

func machineHealthCheck(s subject) Result {
	expected, healthy := s.count("status.expectedMachines"), s.count("status.currentHealthy")
	verdict := result(Healthy, "MachinesHealthy", "%d of %d machines are healthy", healthy, expected)
	if healthy < expected {
		verdict.Status, verdict.Reason = Degraded, "MachinesUnhealthy"
	}
	return verdict
}

func karpenter(s subject) Result {
	// A claim goes through these stages, and is not Ready, without fault, until it has.
	for _, stage := range []string{"Launched", "Registered", "Initialized"} {
		if c := s.conditions().get(stage); c.Type != "" && !c.isTrue() {
			return c.achievement()
		}
	}
	return readyOrFailed(s)
}

func isCrossplane(group string) bool {
	return strings.HasSuffix(group, ".crossplane.io") || strings.HasSuffix(group, ".upbound.io")
}

func crossplane(s subject) Result {
	all := s.conditions()
	synced := all.get("Synced")
	switch {
	case s.annotation("crossplane.io/paused") == "true":
		return result(Suspended, "ReconcilePaused", "is paused by annotation")
	case neverReports(s):
		return exists
	case synced.isFalse() && synced.Reason == "ReconcilePaused":
		return synced.as(Progressing)
	case synced.isFalse():
		return synced.as(Degraded)
	case synced.isTrue() && all.get("Ready").Type == "":
		return result(Progressing, "Creating", "is synced, and not yet ready")
	case all.get("Installed").Type != "" && all.get("Healthy").Type == "":
		return result(Progressing, "Installing", "has not yet reported whether it is Healthy")
	}
	return Result{}
}

func keda(s subject) Result {
	if fallback := s.conditions().get("Fallback"); fallback.isTrue() {
		return fallback.as(Degraded)
	}
	return readyOrFailed(s)
}

func strimzi(s subject) Result {
	if notReady := s.conditions().get("NotReady"); notReady.isTrue() {
		if notReady.Reason == "Creating" {
			return notReady.as(Progressing)
		}
		return notReady.as(Degraded)
	}
	switch s.kind.Kind {
	case "KafkaNodePool":
		return exists // Its Kafka reports on its nodes.
	case "KafkaRebalance":
		return Result{} // It has a condition for each of its states.
	}
	return readyOrFailed(s)
}

// postgresCluster reads CloudNativePG, whose phases are sentences.
func postgresCluster(s subject) Result {
	phase := s.text("status.phase")
	verdict := Result{Status: Progressing, Reason: cmp.Or(camelCase(phase), reasonNoStatus), Message: detailed(cmp.Or(phase, "is starting"), s.text("status.phaseReason"))}
	switch ready, wanted := s.count("status.readyInstances"), s.count("spec.instances"); {
	case s.annotation("cnpg.io/hibernation") == "on":
		return result(Suspended, "Hibernated", "is hibernated")
	case s.annotation("cnpg.io/reconciliationLoop") == "disabled":
		return result(Suspended, "Paused", "is paused by annotation")
	case phase == "Waiting for user action":
		verdict.Status = Suspended
	case phraseOf(phase).mentions(failureWords):
		verdict.Status = Degraded
	case phase != "Cluster in healthy state":
	case ready < wanted:
		return result(Progressing, reasonRollingOut, "%d of %d instances are ready", ready, wanted)
	default:
		verdict.Status = Healthy
	}
	return verdict
}

func rollout(s subject) Result {
	if observed, ok := s.integer("status.workloadObservedGeneration"); ok {
		if wanted, _ := number(s.annotation("rollout.argoproj.io/workload-generation")); observed < wanted {
			return result(Progressing, "NotObserved", "its controller has not yet acted on the workload that it refers to")
		}
	}
	if verdict := worst(stateSigns(s.at("status"), isMainState)); verdict != (Result{}) {
		return verdict
	}
	// Releases before 1.0 have no phase.
	signs, _ := conditionSigns(s.conditions(), s.generation())
	verdict := worst(slices.Concat(signs, replicaSigns(s)))
	if verdict.Status != Degraded && len(s.items("status.pauseConditions")) > 0 {
		return result(Suspended, "Paused", "is paused at a step")
	}
	return verdict
}

// run reads a kind that runs to an end, so that Running is not yet success.
func run(s subject) Result {
	switch phase := s.text("status.phase"); phase {
	case "Running", "running", "started", "":
		return result(Progressing, "Running", "has not finished")
	case "Inconclusive":
		return result(Unknown, phase, "%s", detailed("ended without a verdict", s.text("status.message")))
	}
	return byPhase(s)
}

func flux(s subject) Result {
	standard, ready := standardSignal(s.conditions()), s.conditions().get("Ready")
	if standard.Final || standard.Status == Progressing && ready.isTrue() {
		return standard
	}
	if ready.isFalse() && (ready.Reason == "Progressing" || ready.Reason == "DependencyNotReady") {
		return ready.as(Progressing)
	}
	return readyOrFailed(s)
}

// gatekeeper reads the report that each of Gatekeeper's pods makes. Violations are the offenders' trouble, not the policy's.
func gatekeeper(s subject) Result {
	var signs []Result
	for _, report := range s.list("status.byPod") {
		switch failures := errorSigns(report); {
		case report.count("observedGeneration") < s.generation():
			signs = append(signs, s.notObserved())
		case len(failures) > 0:
			signs = append(signs, failures...)
		default:
			signs = append(signs, result(Healthy, "Loaded", "is loaded by Gatekeeper"))
		}
	}
	return cmp.Or(worst(signs), awaitingStatus)
}

// ciliumPool passes over the conditions in which Cilium keeps counts, such as IPsAvailable.
func ciliumPool(s subject) Result {
	if conflict, ok := s.conditions().firstTrue("cilium.io/PoolConflict"); ok {
		return conflict.as(Degraded)
	}
	return exists
}
