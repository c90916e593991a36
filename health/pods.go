package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func pod(s subject) Result {
	status, err := podStatus(s)
	if err != nil {
		return result(Unknown, "Unreadable", "its status is not a pod's: %v", err)
	}
	problem := statusProblem(status)
	switch {
	case status.Phase == corev1.PodSucceeded:
		return result(Healthy, "Succeeded", "completed")
	case status.Phase == corev1.PodFailed:
		return result(Degraded, problem.reason, "%s", problem.text).final()
	case problem.reason == corev1.PodReasonUnschedulable:
		return result(Progressing, problem.reason, "%s", problem.text)
	case problem.reason != "":
		return Result{Status: Degraded, Reason: problem.reason, Message: problem.text, Final: problem.final}
	case wasReady(status):
		return Result{Status: Progressing, Reason: "NoLongerReady", Message: "is no longer ready", Failing: true}
	case !ready(status):
		return result(Progressing, "NotReady", "is %s and not ready", cmp.Or(status.Phase, corev1.PodPending))
	case cmp.Or(s.text("spec.restartPolicy"), "Always") != "Always":
		return result(Progressing, "Running", "has not completed")
	}
	return result(Healthy, "Ready", "is running and ready")
}

func podStatus(s subject) (status corev1.PodStatus, err error) {
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(s.at("status"), &status)
	return status, err
}

// wasReady reports whether a pod has turned unready since all its containers started, as when a probe begins to fail.
func wasReady(status corev1.PodStatus) bool {
	at := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionFalse
	})
	return at >= 0 && len(status.ContainerStatuses) > 0 && !slices.ContainsFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		// A new pod's first status is written a moment after its containers have started.
		return c.State.Running == nil || status.Conditions[at].LastTransitionTime.Sub(c.State.Running.StartedAt.Time) <= 2*time.Second
	})
}

func ready(status corev1.PodStatus) bool {
	return slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// statusProblem returns the problem that a pod's own status shows. Its text is worded to follow the pod's name.
func statusProblem(status corev1.PodStatus) cause {
	if status.Phase == corev1.PodSucceeded {
		return cause{}
	}
	for _, c := range status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable {
			return cause{reason: c.Reason, text: "is unschedulable: " + shortSchedulerMessage(c.Message)}
		}
	}
	if status.Phase == corev1.PodFailed && status.Reason != "" {
		return cause{reason: status.Reason, text: withDetail("failed", cmp.Or(status.Message, status.Reason))}
	}
	for i, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if i < len(status.InitContainerStatuses) {
			container.Name += " (init)"
		}
		if problem := containerProblem(container); problem.reason != "" {
			problem.failing = status.Phase != corev1.PodFailed // a pod that has ended is replaced, and may be an old one
			return problem
		}
	}
	if status.Phase == corev1.PodFailed {
		return cause{reason: "Failed", text: withDetail("failed", status.Message)}
	}
	return cause{}
}

func containerProblem(c corev1.ContainerStatus) cause {
	if ended := c.State.Terminated; ended != nil && ended.ExitCode != 0 {
		return cause{reason: cmp.Or(ended.Reason, "Error"), text: "failed: " + exitText(c.Name, ended)}
	}
	last, waiting := c.LastTerminationState.Terminated, c.State.Waiting
	if waiting == nil {
		return cause{}
	}
	switch waiting.Reason {
	case "", "ContainerCreating", "PodInitializing":
		return cause{}
	case "CrashLoopBackOff":
		if last == nil {
			return cause{reason: waiting.Reason, text: "keeps crashing in container " + c.Name}
		}
		return cause{reason: waiting.Reason, text: "keeps crashing: " + exitText(c.Name, last)}
	case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
		text := withDetail("cannot pull image "+c.Image, cmp.Or(waiting.Message, waiting.Reason))
		return cause{reason: waiting.Reason, text: text, final: waiting.Reason == "InvalidImageName"}
	}
	return cause{reason: waiting.Reason, text: withDetail("cannot start container "+c.Name, cmp.Or(waiting.Message, waiting.Reason))}
}

// exitText describes how a container ended. It leaves out the termination message, which is the container's own
// output and may hold a secret.
func exitText(container string, ended *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("container %s exited with code %d", container, ended.ExitCode)
	if ended.Reason != "" && ended.Reason != "Error" {
		text += " (" + ended.Reason + ")"
	}
	return text
}

func withDetail(text, detail string) string {
	if detail = strings.TrimSpace(detail); detail == "" {
		return text
	}
	return text + ": " + detail
}

var (
	schedulerVerdict = regexp.MustCompile(`^0/\d+ nodes are available: (.*?)(?:\. |\.$|$)`)
	oneCordoned      = regexp.MustCompile(`\b1 node\(s\) were unschedulable`)
	oneNode          = regexp.MustCompile(`\b1 node\(s\)`)
	manyNodes        = strings.NewReplacer("node(s) were unschedulable", "nodes are cordoned", "node(s)", "nodes")
)

// shortSchedulerMessage keeps the scheduler's reasons, and drops the part about preemption.
func shortSchedulerMessage(message string) string {
	if match := schedulerVerdict.FindStringSubmatch(message); match != nil {
		message = match[1]
	}
	message = oneCordoned.ReplaceAllString(message, "1 node is cordoned")
	return manyNodes.Replace(oneNode.ReplaceAllString(message, "1 node"))
}
