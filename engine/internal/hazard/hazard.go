// Package hazard finds the changes that will fail or lose data, from the manifests alone.
package hazard

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

// immutable lists, by kind, the fields of built-in objects that the API server will not change.
var immutable = map[string][]string{
	"Deployment.apps":  {"spec.selector"},
	"DaemonSet.apps":   {"spec.selector"},
	"ReplicaSet.apps":  {"spec.selector"},
	"StatefulSet.apps": {"spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"},
	"Job.batch":        {"spec.selector", "spec.template", "spec.completionMode", "spec.podFailurePolicy"},

	"Service": {"spec.clusterIP"},
	"Secret":  {"type"},

	"PersistentVolumeClaim":       {"spec.storageClassName", "spec.accessModes", "spec.volumeMode", "spec.volumeName", "spec.selector", "spec.dataSource", "spec.dataSourceRef"},
	"PersistentVolume":            {"spec.volumeMode", "spec.csi", "spec.nfs", "spec.hostPath", "spec.local", "spec.iscsi"},
	"StorageClass.storage.k8s.io": {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	"CSIDriver.storage.k8s.io":    {"spec.attachRequired", "spec.volumeLifecycleModes"},

	"RoleBinding.rbac.authorization.k8s.io":         {"roleRef"},
	"ClusterRoleBinding.rbac.authorization.k8s.io":  {"roleRef"},
	"PriorityClass.scheduling.k8s.io":               {"value", "preemptionPolicy"},
	"IngressClass.networking.k8s.io":                {"spec.controller"},
	"RuntimeClass.node.k8s.io":                      {"handler"},
	"CustomResourceDefinition.apiextensions.k8s.io": {"spec.scope", "spec.names.kind"},
}

// defaults are the values that a manifest may start or stop spelling out, with no change to the object.
var defaults = map[string]string{
	"spec.podManagementPolicy": "OrderedReady", "spec.completionMode": "NonIndexed", "type": "Opaque", "spec.volumeMode": "Filesystem",
	"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate", "preemptionPolicy": "PreemptLowerPriority", "roleRef.apiGroup": "rbac.authorization.k8s.io",
}

// ImmutableFields returns the immutable fields that an update changes.
func ImmutableFields(change plan.InputChange) []string {
	if change.Action != plan.Update {
		return nil
	}
	fields := slices.Clone(immutable[change.Object.GroupKind().String()])
	if kind := change.Object.GroupKind(); (kind == kinds.ConfigMap || kind == kinds.Secret) && change.Before["immutable"] == true {
		fields = append(fields, "immutable", "data", "binaryData")
	}
	return slices.DeleteFunc(fields, func(field string) bool {
		return !slices.ContainsFunc(change.Diff, func(d plan.FieldDiff) bool { return fieldpath.Within(d.Path, field) && !spellsOutDefault(d) })
	})
}

func spellsOutDefault(d plan.FieldDiff) bool {
	value, hasDefault := defaults[d.Path]
	return hasDefault && (d.Before == nil && d.After == value || d.After == nil && d.Before == value)
}

// volumeSize matches the fields in which claims, and the operators and charts that make them, keep a volume's size.
var volumeSize = regexp.MustCompile(`(?i)(\.storage|capacity|(storage|volume|persistence|pvc).*size)$`)

// SmallerVolumes returns the sizes of volumes that a change lowers.
func SmallerVolumes(change plan.Change) (shrunk []plan.FieldDiff) {
	for _, d := range change.Diff {
		beforeText, _ := d.Before.(string)
		afterText, _ := d.After.(string)
		before, beforeErr := resource.ParseQuantity(beforeText)
		after, afterErr := resource.ParseQuantity(afterText)
		// A plain count, such as the capacity of a queue, is far below a megabyte.
		if beforeErr == nil && afterErr == nil && after.Cmp(before) < 0 && before.CmpInt64(1e6) >= 0 &&
			volumeSize.MatchString(d.Path) && change.Object.Kind != "LimitRange" && change.Object.Kind != "ResourceQuota" {
			shrunk = append(shrunk, d)
		}
	}
	return shrunk
}

// LostByDeleting says what stored data goes with an object. It is empty if none does.
func LostByDeleting(object *unstructured.Unstructured) string {
	switch kind := kinds.Of(object); {
	case kind == kinds.VolumeClaim:
		return "the data in the claim's volume is lost, unless the volume's reclaim policy is Retain"
	case kind == kinds.Namespace:
		return "all that is in the namespace goes with it, claims too"
	case kind == kinds.CRD:
		return "every object of its kind goes with it"
	case kind == kinds.StatefulSet && kinds.HoldsData(object):
		return "its retention policy deletes its claims too"
	}
	return ""
}
