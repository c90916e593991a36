package health

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// standardSignal reads the conditions of the kstatus convention: Stalled, Reconciling and Ready.
// It returns the zero Result unless they report a failure or work in progress. kstatus also calls
// an object Current when it finds nothing to read, so Current does not prove health.
func standardSignal(all conditions) Result {
	stalled, reconciling, ready := all.get("Stalled"), all.get("Reconciling"), all.get("Ready")
	// kstatus takes the first condition that applies, so Stalled goes first.
	var standard []any
	for _, c := range []condition{stalled, reconciling, ready} {
		if c.Type != "" {
			standard = append(standard, map[string]any{"type": c.Type, "status": string(c.standardStatus())})
		}
	}
	// The object has no kind, so kstatus uses none of its rules for built-in kinds, which read the wall clock.
	computed, err := kstatus.Compute(&unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"conditions": standard}}})
	switch {
	case err != nil:
		return result(Unknown, "UnknownStatus", "its conditions cannot be read: %v", err)
	case computed.Status == kstatus.FailedStatus:
		return stalled.as(Degraded).final()
	case computed.Status != kstatus.InProgressStatus:
		return Result{}
	case reconciling.isTrue():
		return reconciling.as(Progressing)
	}
	return ready.as(Progressing)
}

// standardStatus spells the status as kstatus expects it. Some controllers write "true", or a boolean.
func (c condition) standardStatus() corev1.ConditionStatus {
	switch {
	case c.isTrue():
		return corev1.ConditionTrue
	case c.isFalse():
		return corev1.ConditionFalse
	}
	return corev1.ConditionUnknown
}
