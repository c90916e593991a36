package apply

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitopsctl/gitopsctl/engine/internal/diff"
	"github.com/gitopsctl/gitopsctl/engine/internal/fields"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/mco"
	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/internal/redact"
)

// estimate sets After without a dry run.
func estimate(p *Preview, record fields.Record, claim fields.Claim) {
	before := p.Before()
	kept := before.DeepCopy().Object
	claim.DropAll(kept)
	var previous map[string]any
	if record.Empty() {
		previous = guessApplied(before)
	}
	p.After = &unstructured.Unstructured{Object: diff.Overlay(kept, p.body.Object, previous)}
	p.After.SetAPIVersion(before.GetAPIVersion())

	// A snapshot has markers for secret values, so those cannot be compared.
	if len(redact.Paths(before.Object)) == 0 {
		return
	}
	masked := map[string]bool{}
	fieldpath.Rewrite(before.Object, func(path string, value any) any {
		masked[path] = value == redact.Marker
		return nil
	})
	fieldpath.Rewrite(p.body.Object, func(path string, _ any) any {
		if masked[path] {
			p.UnknownPaths = append(p.UnknownPaths, path)
		}
		return nil
	})
}

// guessApplied tells the fields that came from a manifest from the server's
// defaults, for a dump without managedFields.
func guessApplied(object *unstructured.Unstructured) map[string]any {
	var applied map[string]any
	if kind := kinds.Of(object); kind == kinds.ConfigMap || kind == kinds.Secret {
		return map[string]any{"data": object.Object["data"], "binaryData": object.Object["binaryData"]}
	}
	if json.Unmarshal([]byte(nested.Text(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)), &applied) == nil {
		delete(nested.Map(applied, "metadata"), "namespace")
		return applied
	}
	// A custom resource with no status, such as a MachineConfig, has no controller that writes to it.
	kind := kinds.Of(object)
	if kinds.BuiltIn(kind) || object.Object["status"] != nil && !slices.Contains(authoredSpecs, kind.String()) {
		return nil
	}
	spec := maps.Clone(nested.Map(object.Object, "spec"))
	if kind == mco.PoolKind {
		// A manifest often sets only the pace of a pool that the platform made.
		delete(spec, "machineConfigSelector")
		delete(spec, "nodeSelector")
		delete(spec, "configuration")
	}
	return map[string]any{"spec": spec}
}

// authoredSpecs have a status, but no defaults in their spec. Dropping a field of one can reboot nodes.
var authoredSpecs = []string{"KubeletConfig." + mco.Group, "ContainerRuntimeConfig." + mco.Group, "Tuned.tuned.openshift.io"}
