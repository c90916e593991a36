package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/internal/related"
)

// maxCauses is how many different pod problems a message lists for one workload.
const maxCauses = 3

// cause explains why an object is not healthy. A cause without a reason only says what could not be checked.
type cause struct {
	reason, text string
	// final is set when only a change of spec can fix the problem.
	final bool
	// failing is set for a failure, as opposed to the usual delays of a start.
	failing bool
}

func (r Result) withCause(c cause) Result {
	if strings.Contains(r.Message, c.text) {
		return r
	}
	if c.final && !r.Final {
		r.Status, r.Reason, r.Final = Degraded, c.reason, true
	}
	if c.reason != "" && r.Status == Progressing {
		r.Reason = c.reason
	}
	r.Failing = r.Status == Progressing && (r.Failing || c.failing)
	return r.withClause(c.text)
}

// unchecked returns the text that says why something could not be read. It is empty while the read is pending.
func unchecked(what string, err error) string {
	switch {
	case errors.Is(err, related.ErrPending):
		return ""
	case apierrors.IsForbidden(err):
		return "not checked: " + what + " (forbidden to this user)"
	}
	return fmt.Sprintf("not checked: %s (%v)", what, err)
}

func causeOf(s subject) cause {
	var found cause
	switch s.kind.GroupKind().String() {
	case "APIService.apiregistration.k8s.io":
		return backendCause(s)
	case "Deployment.apps":
		return deploymentCause(s)
	case "HorizontalPodAutoscaler.autoscaling":
		return cause{} // Its warnings only repeat its conditions.
	case "DaemonSet.apps":
		found = ownedPodsCause(s, "pod-template-generation", s.annotation("deprecated.daemonset.template.generation"))
	case "StatefulSet.apps":
		found = ownedPodsCause(s, "controller-revision-hash", s.text("status.updateRevision"))
	case "Job.batch", "ReplicaSet.apps", "ReplicationController":
		found = ownedPodsCause(s, "", "")
	}
	if found.reason != "" {
		return found
	}
	if warning := s.related.Warning(s.namespace(), s.uid(), s.specWritten()); warning != nil {
		return cause{reason: warning.Reason, text: strings.TrimSpace(warning.Message)}
	}
	return found
}

func deploymentCause(s subject) cause {
	current, older, err := replicaSetsOf(s)
	if err != nil && !errors.Is(err, related.ErrPending) {
		return newestPodsCause(s)
	}
	if current != nil {
		var pods []*corev1.Pod
		pods, err = s.related.Pods(s.namespace(), current.UID)
		if found := podsCause(s, pods); found.reason != "" {
			return found
		}
	}
	// Pods of older ReplicaSets matter to this rollout only if they are stuck terminating.
	var leaving []*corev1.Pod
	for _, set := range older {
		pods, _ := s.related.Pods(s.namespace(), set.UID)
		leaving = append(leaving, slices.DeleteFunc(pods, func(p *corev1.Pod) bool { return p.DeletionTimestamp == nil })...)
	}
	if found := podsCause(s, leaving); found.reason != "" || err == nil {
		return found
	}
	return cause{text: unchecked("its pods", err)}
}

// newestPodsCause is for when a Deployment's ReplicaSets cannot be read. It assumes that the newest pod has the
// current revision. That is a guess, so the cause is never final.
func newestPodsCause(s subject) cause {
	selector, _, _ := unstructured.NestedStringMap(s.fields, "spec", "selector", "matchLabels")
	pods, err := s.related.LabelledPods(s.namespace(), selector)
	if err != nil {
		return cause{text: unchecked("its pods", err)}
	}
	const hash = appsv1.DefaultDeploymentUniqueLabelKey
	pods = slices.DeleteFunc(pods, func(p *corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(p)
		return owner == nil || owner.Name != s.live.GetName()+"-"+p.Labels[hash]
	})
	if len(pods) == 0 {
		return cause{}
	}
	newest := slices.MaxFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	found := podsCause(s, slices.DeleteFunc(pods, func(p *corev1.Pod) bool { return p.Labels[hash] != newest.Labels[hash] }))
	found.final = false
	return found
}

// ownedPodsCause looks first at the pods whose label marks them as the current revision's.
func ownedPodsCause(s subject, label, revision string) cause {
	pods, err := s.related.Pods(s.namespace(), s.uid())
	if err != nil {
		return cause{text: unchecked("its pods", err)}
	}
	var current, older []*corev1.Pod
	for _, p := range pods {
		if p.Labels[label] == revision {
			current = append(current, p)
		} else {
			older = append(older, p)
		}
	}
	if found := podsCause(s, current); found.reason != "" {
		return found
	}
	// A StatefulSet does not replace a pod that never became ready, so an old one can block the fix.
	found := podsCause(s, older)
	if found.reason != "" {
		found.text, found.final = "from an earlier revision, "+found.text, false
	}
	return found
}

func podsCause(s subject, pods []*corev1.Pod) cause {
	return groupByProblem(pods, func(p *corev1.Pod) cause { return podProblem(s, p) })
}

// groupByProblem names one pod for each problem. The worst problem gives the reason.
func groupByProblem(pods []*corev1.Pod, problemOf func(*corev1.Pod) cause) cause {
	var found cause
	var texts []string
	podsByProblem := map[string][]string{}
	for _, p := range pods {
		problem := problemOf(p)
		if problem.reason == "" {
			continue
		}
		if found.reason == "" || !found.final && (problem.final || problem.failing && !found.failing) {
			found = problem
		}
		if podsByProblem[problem.text] == nil {
			texts = append(texts, problem.text)
		}
		podsByProblem[problem.text] = append(podsByProblem[problem.text], p.Name)
	}
	var clauses []string
	for _, text := range texts[:min(len(texts), maxCauses)] {
		clause := "pod " + podsByProblem[text][0] + " " + text
		if others := len(podsByProblem[text]) - 1; others > 0 {
			clause += " (and " + counted(int64(others), "more pod", "more pods") + ")"
		}
		clauses = append(clauses, clause)
	}
	if rest := len(texts) - maxCauses; rest > 0 {
		clauses = append(clauses, "and "+counted(int64(rest), "other trouble", "other troubles"))
	}
	found.text = strings.Join(clauses, "; ")
	return found
}

func podProblem(s subject, p *corev1.Pod) cause {
	if deadline := p.DeletionTimestamp; deadline != nil {
		if s.now.After(deadline.Add(time.Minute)) {
			return cause{reason: "StuckTerminating", text: "is stuck terminating on node " + p.Spec.NodeName}
		}
		return cause{}
	}
	if ready(p.Status) || p.Status.Phase == corev1.PodSucceeded {
		return cause{}
	}
	if problem := statusProblem(p.Status); problem.reason != "" {
		return problem
	}
	if warning := s.related.Warning(p.Namespace, p.UID, scheduledAt(p)); warning != nil && warning.Reason != "FailedScheduling" {
		return cause{reason: warning.Reason, text: withDetail("is not ready", warning.Message), failing: wasReady(p.Status)}
	}
	if wasReady(p.Status) {
		return cause{reason: "NoLongerReady", text: "is no longer ready", failing: true}
	}
	return cause{}
}

func scheduledAt(p *corev1.Pod) time.Time {
	if p.Status.StartTime != nil {
		return p.Status.StartTime.Time
	}
	return time.Time{}
}
