package updater

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// Drain empties one node through the Eviction API, as
// `kubectl drain --force --ignore-daemonsets --delete-emptydir-data` does.
type Drain struct {
	client kubernetes.Interface
	node   string
	// toEvict are the pods that were on the node when the drain began.
	toEvict map[types.UID]bool
}

// Attempt is the outcome of one round of evictions.
type Attempt struct {
	// Left counts the pods that were still on the node as the round began.
	Left int
	// Refusals has the API server's message for each eviction that it refused.
	Refusals []string
}

// BeginDrain cordons a node.
func BeginDrain(ctx context.Context, client kubernetes.Interface, node string) (*Drain, error) {
	d := &Drain{client: client, node: node, toEvict: map[types.UID]bool{}}
	if err := d.setCordon(ctx, true); err != nil {
		return nil, err
	}
	pods, err := podsOn(ctx, client, node)
	for _, pod := range pods {
		_, isStatic := pod.Annotations[corev1.MirrorPodAnnotationKey]
		if owner := metav1.GetControllerOf(&pod); !isStatic && (owner == nil || owner.Kind != "DaemonSet") {
			d.toEvict[pod.UID] = true
		}
	}
	return d, err
}

// Try requests the eviction of each remaining pod once. The drain is done when no pod is left.
func (d *Drain) Try(ctx context.Context) (Attempt, error) {
	pods, err := podsOn(ctx, d.client, d.node)
	if err != nil {
		return Attempt{}, err
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !d.toEvict[pod.UID] })
	attempt := Attempt{Left: len(pods)}
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		switch err := d.evict(ctx, &pod); {
		case apierrors.IsTooManyRequests(err), apierrors.IsInternalError(err):
			attempt.Refusals = append(attempt.Refusals, fmt.Sprintf("error when evicting pod %q in namespace %q: %v", pod.Name, pod.Namespace, err))
		case err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err):
			return attempt, err
		}
	}
	return attempt, nil
}

func (d *Drain) evict(ctx context.Context, pod *corev1.Pod) error {
	eviction := &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		// A StatefulSet's next pod has the same name.
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
	}
	// The caller does the retrying; client-go would sleep through each Retry-After.
	return d.client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("eviction").Body(eviction).MaxRetries(0).Do(ctx).Error()
}

// Uncordon gives the node back to the scheduler.
func (d *Drain) Uncordon(ctx context.Context) error { return d.setCordon(ctx, false) }

func (d *Drain) setCordon(ctx context.Context, on bool) error {
	patch := fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, on)
	_, err := d.client.CoreV1().Nodes().Patch(ctx, d.node, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func podsOn(ctx context.Context, client kubernetes.Interface, node string) ([]corev1.Pod, error) {
	list, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}
