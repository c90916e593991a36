package health

import (
	"cmp"
	"slices"
	"strings"
)

// readyOrFailed is the rule for projects that set Ready to Unknown while they work. For them, Ready=False means
// failure.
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

// externalSecret also checks syncedResourceVersion, which holds the observed generation as GENERATION-HASH.
func externalSecret(s subject) Result {
	verdict := readyOrFailed(s)
	generation, _, _ := strings.Cut(s.text("status.syncedResourceVersion"), "-")
	if synced, ok := number(generation); ok && synced < s.generation() && verdict.Status == Healthy {
		return s.notObserved()
	}
	return verdict
}

// clusterExternalSecret reads the last condition, because older releases append one for each state.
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

// prometheus is the rule for every workload kind of the Prometheus Operator.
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
	// status.replicas counts the pods of all shards, and spec.replicas only those of one shard.
	total := s.count("status.replicas")
	return replicas{
		wanted: total, total: total, updated: s.countOr("status.updatedReplicas", total), available: s.countOr("status.availableReplicas", total),
	}.rollout()
}

// clusterAPI adds to the conventions: the pause annotation, health checks, and the count of updated machines.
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
	// A new NodeClaim has Ready=False until it has passed these stages, and that is not a failure.
	for _, stage := range []string{"Launched", "Registered", "Initialized"} {
		if c := s.conditions().get(stage); c.Type != "" && !c.isTrue() {
			return c.asPositive()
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
	case isStatusless(s):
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
	verdict := Result{Status: Progressing, Reason: cmp.Or(camelCase(phase), reasonNoStatus), Message: withDetail(cmp.Or(phase, "is starting"), s.text("status.phaseReason"))}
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
	if verdict := worst(stateSignals(s.at("status"), isMainState)); verdict != (Result{}) {
		return verdict
	}
	// Releases before 1.0 have no phase.
	signals, _ := conditionSignals(s.conditions(), s.generation())
	verdict := worst(slices.Concat(signals, replicaSignals(s)))
	if verdict.Status != Degraded && len(s.items("status.pauseConditions")) > 0 {
		return result(Suspended, "Paused", "is paused at a step")
	}
	return verdict
}

// runToCompletion is the rule for kinds that run once, for which the phase Running is not yet success.
func runToCompletion(s subject) Result {
	switch phase := s.text("status.phase"); phase {
	case "Running", "running", "started", "":
		return result(Progressing, "Running", "has not finished")
	case "Inconclusive":
		return result(Unknown, phase, "%s", withDetail("ended without a verdict", s.text("status.message")))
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

// gatekeeper reads the status that each Gatekeeper pod reports. Violations do not make a policy unhealthy.
func gatekeeper(s subject) Result {
	var signals []Result
	for _, report := range s.list("status.byPod") {
		switch failures := errorSignals(report); {
		case report.count("observedGeneration") < s.generation():
			signals = append(signals, s.notObserved())
		case len(failures) > 0:
			signals = append(signals, failures...)
		default:
			signals = append(signals, result(Healthy, "Loaded", "is loaded by Gatekeeper"))
		}
	}
	return cmp.Or(worst(signals), awaitingStatus)
}

// ciliumPool reads only the conflict condition. Cilium's other conditions, such as IPsAvailable, hold counts.
func ciliumPool(s subject) Result {
	if conflict, ok := s.conditions().firstTrue("cilium.io/PoolConflict"); ok {
		return conflict.as(Degraded)
	}
	return exists
}
