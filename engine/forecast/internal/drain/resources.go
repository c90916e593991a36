package drain

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
)

// The resources that every node has, by position in resourceNames.
const (
	cpu = iota
	memory
	podSlots
)

// amount is a quantity of a resource: millicores for cpu, and whole units for the rest.
type amount struct {
	resource int
	value    int64
}

// resourceNames numbers the resources, so that a node's free capacity can be a slice.
type resourceNames []corev1.ResourceName

func newResourceNames() resourceNames {
	return resourceNames{cpu: corev1.ResourceCPU, memory: corev1.ResourceMemory, podSlots: corev1.ResourcePods}
}

func (r *resourceNames) amounts(list corev1.ResourceList) []amount {
	amounts := make([]amount, 0, len(list)+1)
	for name, quantity := range list {
		at := slices.Index(*r, name)
		if at < 0 {
			at, *r = len(*r), append(*r, name)
		}
		value := quantity.Value()
		if at == cpu {
			value = quantity.MilliValue()
		}
		if value > 0 {
			amounts = append(amounts, amount{at, value})
		}
	}
	slices.SortFunc(amounts, func(a, b amount) int { return cmp.Compare((*r)[a.resource], (*r)[b.resource]) })
	return amounts
}

// requests returns what the scheduler reserves for a pod, including one pod slot.
func (r *resourceNames) requests(spec *podSpec) []amount {
	pod := corev1.Pod{Spec: corev1.PodSpec{
		InitContainers: withDefaultRequests(spec.InitContainers),
		Containers:     withDefaultRequests(spec.Containers),
		Resources:      spec.Resources,
		Overhead:       spec.Overhead,
	}}
	return append(r.amounts(resource.PodRequests(&pod, resource.PodResourcesOptions{})), amount{podSlots, 1})
}

// withDefaultRequests uses a limit in place of a missing request, as the API server does when it creates a pod
// from a template.
func withDefaultRequests(containers []container) []corev1.Container {
	full := make([]corev1.Container, len(containers))
	for i, c := range containers {
		requests := c.Resources.Requests
		if len(c.Resources.Limits) > 0 {
			requests = maps.Clone(c.Resources.Limits)
			maps.Copy(requests, c.Resources.Requests)
		}
		full[i].RestartPolicy, full[i].Resources.Requests = c.RestartPolicy, requests
	}
	return full
}

func amountOf(amounts []amount, resource int) int64 {
	for _, a := range amounts {
		if a.resource == resource {
			return a.value
		}
	}
	return 0
}
