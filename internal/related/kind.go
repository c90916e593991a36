// Package related finds the objects that a health check needs besides the one it judges, such as a workload's
// pods, an object's warning events and a Service's endpoints.
package related

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// Kind is a collection that a View reads.
type Kind struct {
	schema.GroupKind
	// Fields is a selector that a Source may apply to read less.
	Fields string
	// Decode keeps only what a View's users read, since a Source may hold every pod of a cluster.
	Decode func(object []byte) (metav1.Object, error)

	// key is what a View looks an object up by.
	key func(metav1.Object) string
}

var (
	pods = kind("", "Pod", "", controllerUID[*corev1.Pod], func(p *corev1.Pod) {
		p.Annotations, p.Spec = nil, corev1.PodSpec{NodeName: p.Spec.NodeName}
	})
	replicaSets = kind("apps", "ReplicaSet", "", controllerUID[*appsv1.ReplicaSet], func(r *appsv1.ReplicaSet) {
		r.Spec = appsv1.ReplicaSetSpec{}
	})
	warnings       = kind("", "Event", "type=Warning", involvedUID, nil)
	claimWaits     = kind("", "Event", "reason="+waitForConsumer, involvedUID, nil)
	services       = kind("", "Service", "", (*corev1.Service).GetName, nil)
	storageClasses = kind("storage.k8s.io", "StorageClass", "", (*storagev1.StorageClass).GetName, nil)
	endpointSlices = kind("discovery.k8s.io", "EndpointSlice", "", func(s *discoveryv1.EndpointSlice) string {
		return s.Labels[discoveryv1.LabelServiceName]
	}, nil)
)

const waitForConsumer = "WaitForFirstConsumer"

type pointer[T any] interface {
	*T
	metav1.Object
}

func kind[T any, P pointer[T]](group, name, fields string, key func(P) string, trim func(P)) *Kind {
	return &Kind{
		GroupKind: schema.GroupKind{Group: group, Kind: name},
		Fields:    fields,
		key:       func(item metav1.Object) string { return key(item.(P)) },
		Decode: func(object []byte) (metav1.Object, error) {
			item := P(new(T))
			if err := json.Unmarshal(object, item); err != nil {
				return nil, err
			}
			item.SetManagedFields(nil)
			if trim != nil {
				trim(item)
			}
			return item, nil
		},
	}
}

func controllerUID[P metav1.Object](item P) string {
	if owner := metav1.GetControllerOfNoCopy(item); owner != nil {
		return string(owner.UID)
	}
	return ""
}

func involvedUID(event *corev1.Event) string { return string(event.InvolvedObject.UID) }
