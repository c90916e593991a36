package flux

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine/tree"
)

// The values of spec.deletionPolicy that may keep objects.
const (
	mirrorPrune = "MirrorPrune"
	orphan      = "Orphan"
)

// rules say how kustomize-controller applies the Kustomization's objects.
func (k *kustomization) rules() tree.Rules {
	return tree.Rules{
		Tool: "Flux", TrackingKeys: []string{kustomizationKind.Group + "/name", kustomizationKind.Group + "/namespace"},
		Keeps: func(object *unstructured.Unstructured, unitDeleted bool) bool {
			return !k.prunes(unitDeleted) || isMarked(object, "prune", "disabled") || isLeftAlone(object)
		},
		SkipsUpdate: func(object *unstructured.Unstructured) bool {
			return isLeftAlone(object) || isMarked(object, "ssa", "IfNotPresent")
		},
		Replaces: func(object *unstructured.Unstructured) bool { return k.Force || isMarked(object, "force", "enabled") },
	}
}

func (k *kustomization) prunes(unitDeleted bool) bool {
	switch {
	case !unitDeleted:
		return k.Prune
	case k.Suspend, k.DeletionPolicy == orphan:
		return false
	}
	return k.Prune || k.DeletionPolicy != "" && k.DeletionPolicy != mirrorPrune
}

func isLeftAlone(object *unstructured.Unstructured) bool {
	return isMarked(object, "reconcile", "disabled") || isMarked(object, "ssa", "Ignore")
}

// isMarked reports whether an object has one of kustomize-controller's settings, as a label or as an annotation.
func isMarked(object *unstructured.Unstructured, setting, value string) bool {
	key := kustomizationKind.Group + "/" + setting
	return strings.EqualFold(object.GetAnnotations()[key], value) || strings.EqualFold(object.GetLabels()[key], value)
}
