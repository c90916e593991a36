package health

import (
	"cmp"
	"encoding/json"

	storagev1 "k8s.io/api/storage/v1"
)

func persistentVolumeClaim(s subject) Result {
	switch s.text("status.phase") {
	case "Bound":
		if failed, ok := s.conditions().firstTrue("ControllerResizeError", "NodeResizeError", "ModifyVolumeError"); ok {
			return failed.as(Degraded)
		}
		return result(Healthy, "Bound", "is bound")
	case "Lost":
		return result(Degraded, "Lost", "has lost its volume %s", s.text("spec.volumeName")).final()
	}
	pending := result(Progressing, "Pending", "is not bound yet")
	name := s.text("spec.storageClassName")
	if name == "" || s.text("spec.volumeName") != "" || s.annotation("volume.kubernetes.io/selected-node") != "" {
		return pending
	}
	unconsumed := result(Healthy, "WaitForFirstConsumer", "is not bound, and will not be until a pod uses it")
	class, err := s.related.StorageClass(name)
	switch {
	case err != nil && s.related.AwaitsConsumer(s.namespace(), s.uid()):
		return unconsumed
	case err != nil:
		return pending.withClause(unchecked("whether StorageClass "+name+" waits for a pod", err))
	case class == nil:
		return pending.withClause("StorageClass " + name + " does not exist")
	case class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer:
		return unconsumed
	}
	return pending
}

func persistentVolume(s subject) Result {
	switch phase := s.text("status.phase"); phase {
	case "Available", "Bound", "Released":
		return result(Healthy, phase, "is %s", phase)
	case "Failed":
		return result(Degraded, phase, "%s", withDetail("could not be reclaimed", s.text("status.message")))
	}
	return result(Progressing, "Pending", "is not available yet")
}

func service(s subject) Result {
	if s.text("spec.type") != "LoadBalancer" {
		return exists
	}
	return loadBalanced(s)
}

func loadBalanced(s subject) Result {
	if len(s.items("status.loadBalancer.ingress")) == 0 {
		return result(Progressing, "NoAddress", "has no load balancer address yet")
	}
	return result(Healthy, "HasAddress", "has a load balancer address")
}

func horizontalPodAutoscaler(s subject) Result {
	if lag, stale := s.unobserved(); stale {
		return lag
	}
	all := s.conditions()
	// autoscaling/v1 has no field for conditions.
	var annotated []any
	if json.Unmarshal([]byte(s.annotation("autoscaling.alpha.kubernetes.io/conditions")), &annotated) == nil {
		all = append(all, conditionsOf(fields{"conditions": annotated})...)
	}
	able, active := all.get("AbleToScale"), all.get("ScalingActive")
	switch {
	case able.isFalse() && able.Reason != "BackoffBoth" && able.Reason != "BackoffDownscale" && able.Reason != "BackoffUpscale":
		return able.as(Degraded)
	case active.isFalse() && active.Reason != "ScalingDisabled":
		return active.as(Degraded)
	case active.Type != "":
		return active.as(Healthy)
	case able.Type != "":
		return able.as(Healthy)
	}
	return awaitingStatus
}

// podDisruptionBudget calls a budget with no pods Healthy, because a budget is often applied before its workload.
func podDisruptionBudget(s subject) Result {
	healthy, wanted := s.count("status.currentHealthy"), s.count("status.desiredHealthy")
	switch allowed := s.conditions().get("DisruptionAllowed"); {
	case allowed.Reason == "SyncFailed":
		return allowed.as(Degraded)
	case s.count("status.expectedPods") == 0:
		return result(Healthy, "NoPods", "covers no pod")
	case healthy < wanted:
		return result(Progressing, "InsufficientPods", "needs %d healthy pods and has %d", wanted, healthy)
	}
	return result(Healthy, "SufficientPods", "is met, and allows %s", counted(s.count("status.disruptionsAllowed"), "disruption", "disruptions"))
}

func namespace(s subject) Result {
	if s.text("status.phase") == "Terminating" {
		return terminating(s)
	}
	return exists
}

func node(s subject) Result {
	const machineConfig = "machineconfiguration.openshift.io/"
	if state := s.annotation(machineConfig + "state"); state == "Degraded" || state == "Unreconcilable" {
		return result(Degraded, state, "%s", cmp.Or(s.annotation(machineConfig+"reason"), "cannot take its machine config"))
	}
	ready := s.conditions().get("Ready")
	if ready.Type == "" {
		return awaitingStatus
	}
	if !ready.isTrue() {
		return ready.as(Degraded)
	}
	if pressure, ok := s.conditions().firstTrue("NetworkUnavailable", "DiskPressure", "MemoryPressure", "PIDPressure"); ok {
		return pressure.as(Degraded)
	}
	if s.flag("spec.unschedulable") {
		return result(Healthy, "Cordoned", "is ready, and cordoned")
	}
	return result(Healthy, "Ready", "is ready")
}
