package status

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
)

// conditions returns the three conditions for a reason. A condition whose status
// is the same as in previous keeps its transition time.
func conditions(previous *api.GitSyncStatus, reason api.Reason, message string, generation int64, now time.Time) []api.Condition {
	var all []api.Condition
	for _, conditionType := range []string{api.Ready, api.Reconciling, api.Stalled} {
		condition := api.Condition{
			Type: conditionType, Status: metav1.ConditionFalse, Reason: string(reason),
			ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now),
		}
		if conditionType == reason.Condition() {
			condition.Status = metav1.ConditionTrue
		}
		if conditionType == reason.Condition() || conditionType == api.Ready {
			condition.Message = message
		}
		if before := previous.Condition(conditionType); before.Status == condition.Status {
			condition.LastTransitionTime = before.LastTransitionTime
		}
		all = append(all, condition)
	}
	return all
}
