package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/gitopsctl/gitopsctl/internal/related"
)

const (
	reasonRollingOut   = "RollingOut"
	reasonAvailable    = "Available"
	revisionAnnotation = "deployment.kubernetes.io/revision"
)

// observed wraps the rule of a kind whose controller always sets observedGeneration.
// A dump that has been stripped of both generations is judged by the rest of its status.
func observed(check rule) rule {
	return func(s subject) Result {
		if s.count("status.observedGeneration") < s.generation() || allZero(s.get("status")) {
			return s.notObserved()
		}
		return check(s)
	}
}

// replicas are the counts of a rollout. The server leaves zeros out of a status.
type replicas struct {
	wanted, total, updated, available int64
}

func (r replicas) rollout() Result {
	switch {
	case r.updated < r.wanted:
		return result(Progressing, reasonRollingOut, "%d of %d pods are updated", r.updated, r.wanted)
	case r.total > r.wanted:
		return result(Progressing, reasonRollingOut, "%s yet to go", counted(r.total-r.wanted, "old pod has", "old pods have"))
	}
	return r.availability()
}

func (r replicas) availability() Result {
	if r.available < r.wanted {
		return result(Progressing, reasonRollingOut, "%d of %d pods are available", r.available, r.wanted)
	}
	return result(Healthy, reasonAvailable, "%d of %d pods are available", r.wanted, r.wanted)
}

// onDelete judges a workload with the OnDelete strategy, whose controller does not replace outdated pods.
func (r replicas) onDelete() Result {
	if outdated := r.total - r.updated; outdated > 0 {
		return r.availability().withClause(counted(outdated, "pod is", "pods are") + " outdated until deleted (updateStrategy OnDelete)")
	}
	return r.availability()
}

func counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func deployment(s subject) Result {
	verdict := replicas{
		wanted: s.countOr("spec.replicas", 1), total: s.count("status.replicas"),
		updated: s.count("status.updatedReplicas"), available: s.count("status.availableReplicas"),
	}.rollout()
	if s.flag("spec.paused") {
		return result(Suspended, "Paused", "its rollout is paused").withClause(verdict.Message)
	}
	if verdict.Status == Healthy {
		return verdict
	}
	if progress := s.conditions().get("Progressing"); progress.Reason == "ProgressDeadlineExceeded" {
		if missed, ours := missedDeadline(s, progress); ours {
			return missed.withClause(verdict.Message)
		}
	}
	if failure := s.conditions().get("ReplicaFailure"); failure.isTrue() {
		return failure.as(Degraded)
	}
	return verdict
}

// missedDeadline reports whether a ProgressDeadlineExceeded condition is about the current rollout. After a
// rollback the controller keeps the old condition. Such a rollout gets a full deadline of its own, counted from
// the last write of the spec.
func missedDeadline(s subject, progress condition) (Result, bool) {
	deadline := time.Duration(s.countOr("spec.progressDeadlineSeconds", 600)) * time.Second
	written := s.specWritten()
	inTime := written.IsZero() || s.now.Before(written.Add(deadline))
	inherited := !written.IsZero() && inTime && !written.Before(progress.fields.time("lastUpdateTime"))

	missed := result(Degraded, progress.Reason, "made no progress for %s", deadline)
	current, _, err := replicaSetsOf(s)
	if current == nil {
		missed.Final = err != nil && !errors.Is(err, related.ErrPending)
		return missed, !inherited
	}
	namesAnother := strings.HasPrefix(progress.Message, "ReplicaSet ") && !strings.Contains(progress.Message, `"`+current.Name+`"`)
	missed.Final = !inherited
	return missed, !namesAnother || !inTime
}

func replicaSetsOf(s subject) (current *appsv1.ReplicaSet, older []*appsv1.ReplicaSet, err error) {
	all, err := s.related.ReplicaSets(s.namespace(), s.uid())
	i := slices.IndexFunc(all, func(set *appsv1.ReplicaSet) bool {
		return set.Annotations[revisionAnnotation] == s.annotation(revisionAnnotation)
	})
	if i < 0 {
		return nil, all, err
	}
	current = all[i]
	return current, slices.Delete(all, i, i+1), err
}

func daemonSet(s subject) Result {
	pods := replicas{
		wanted: s.count("status.desiredNumberScheduled"), total: s.count("status.currentNumberScheduled"),
		updated: s.count("status.updatedNumberScheduled"), available: s.count("status.numberAvailable"),
	}
	switch {
	case pods.wanted == 0:
		return result(Healthy, "NoNodes", "no node matches it, so it runs no pod")
	case s.text("spec.updateStrategy.type") == "OnDelete":
		return pods.onDelete()
	}
	return pods.rollout()
}

func statefulSet(s subject) Result {
	pods := replicas{
		wanted: s.countOr("spec.replicas", 1), total: s.count("status.replicas"), updated: s.count("status.updatedReplicas"),
		available: s.countOr("status.availableReplicas", s.count("status.readyReplicas")),
	}
	partition := s.count("spec.updateStrategy.rollingUpdate.partition")
	switch {
	case pods.total > pods.wanted:
		return pods.rollout()
	case s.text("spec.updateStrategy.type") == "OnDelete":
		return pods.onDelete()
	case partition > 0 && pods.updated >= pods.wanted-partition && pods.updated < pods.wanted:
		return pods.availability().withClause(fmt.Sprintf("%d are updated, as partition %d asks", pods.updated, partition))
	}
	verdict := pods.rollout()
	if current, update := s.text("status.currentRevision"), s.text("status.updateRevision"); verdict.Status == Healthy && partition == 0 && current != "" && current != update {
		return result(Progressing, reasonRollingOut, "has not finished its update to revision %s", update)
	}
	return verdict
}

// replicaSet is also the rule for a ReplicationController.
func replicaSet(s subject) Result {
	wanted := s.countOr("spec.replicas", 1)
	verdict := replicas{wanted: wanted, total: s.count("status.replicas"), updated: wanted, available: s.count("status.availableReplicas")}.rollout()
	if failure := s.conditions().get("ReplicaFailure"); failure.isTrue() && verdict.Status != Healthy {
		return failure.as(Degraded)
	}
	return verdict
}

func job(s subject) Result {
	if failed, ok := s.conditions().firstTrue("Failed", "FailureTarget"); ok {
		return failed.as(Degraded).final()
	}
	switch {
	case s.conditions().get("Complete").isTrue():
		return result(Healthy, "Complete", "completed")
	case s.flag("spec.suspend"):
		return result(Suspended, "Suspended", "is suspended")
	}
	return result(Progressing, "Running", "has not completed: %d active, %d succeeded, %d failed",
		s.count("status.active"), s.count("status.succeeded"), s.count("status.failed"))
}

func cronJob(s subject) Result {
	scheduled, succeeded := s.time("status.lastScheduleTime"), s.time("status.lastSuccessfulTime")
	switch {
	case s.flag("spec.suspend"):
		return result(Suspended, "Suspended", "is suspended")
	case scheduled.IsZero():
		return result(Healthy, "Scheduled", "has not run yet")
	case len(s.items("status.active")) > 0:
		return result(Healthy, "Running", "a run is under way")
	case !succeeded.Before(scheduled):
		return result(Healthy, "Succeeded", "its last run succeeded")
	case s.specWritten().After(scheduled):
		return result(Healthy, "Scheduled", "has not run since it was changed; the run before that failed")
	}
	return result(Degraded, "LastRunFailed", "the run scheduled for %s did not succeed", s.text("status.lastScheduleTime"))
}
