package kustomize

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
)

// kindOrder has "" in the place of all the kinds that it does not name.
var kindOrder = []string{
	"Namespace", "ResourceQuota", "StorageClass", "CustomResourceDefinition", "ServiceAccount", "PodSecurityPolicy",
	"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "ConfigMap", "Secret", "Endpoints", "Service", "LimitRange",
	"PriorityClass", "PersistentVolume", "PersistentVolumeClaim", "Deployment", "StatefulSet", "CronJob", "PodDisruptionBudget",
	"", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

// sortAsKustomize puts objects in the order that kustomize build prints them.
// Kustomize's own sort takes a third of a large build's time.
func sortAsKustomize(objects []manifest.Object) {
	type keyed struct {
		rank       int
		kind, name string
		object     manifest.Object
	}
	sorted := make([]keyed, len(objects))
	for i, object := range objects {
		id, apiVersion := object.ID(), nested.Text(object.Content, "apiVersion")
		rank := slices.Index(kindOrder, id.Kind)
		if rank < 0 {
			rank = slices.Index(kindOrder, "")
		}
		// A tilde sorts what is empty last.
		kind := cmp.Or(id.Group, "~") + "_" + apiVersion[strings.Index(apiVersion, "/")+1:] + "_" + id.Kind
		sorted[i] = keyed{rank, kind, cmp.Or(id.Namespace, "~") + "|" + id.Name, object}
	}
	slices.SortStableFunc(sorted, func(a, b keyed) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name))
	})
	for i := range sorted {
		objects[i] = sorted[i].object
	}
}
