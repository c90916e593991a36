package sources

import (
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/gitopsctl/gitopsctl/sources/internal/kustomize"
)

// KustomizeOptions change a source as the same fields of its kustomization
// would, with no edit to its files. They add to what the kustomization has.
type KustomizeOptions struct {
	// NamePrefix and NameSuffix replace the kustomization's own.
	NamePrefix, NameSuffix string
	Patches                []Patch
	// Images replace the kustomization's entries of the same name.
	Images []Image
	// Replicas are counts, by the name of the workload.
	Replicas map[string]int64
	// Components are directories, relative to the path that is rendered.
	Components []string
	// IgnoreMissingComponents skips the Components that do not exist.
	IgnoreMissingComponents bool
	Labels                  Labels
	// Annotations go on every object and pod template, as Kustomize's commonAnnotations do.
	Annotations map[string]string
	// BuildMetadata replaces the kustomization's own.
	BuildMetadata []string
}

// Patch is a strategic merge patch or a JSON patch. It has the JSON names that Kustomize, Flux and Argo CD share.
type Patch struct {
	// Patch is the patch itself, and Path a file that holds it.
	Patch   string          `json:"patch,omitempty"`
	Path    string          `json:"path,omitempty"`
	Target  *PatchTarget    `json:"target,omitempty"`
	Options map[string]bool `json:"options,omitempty"`
}

// PatchTarget selects the objects that a patch applies to.
type PatchTarget struct {
	Group              string `json:"group,omitempty"`
	Version            string `json:"version,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	Name               string `json:"name,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}

// KeepImageField is the value that leaves a field of an Image as the kustomization's own entry has it.
const KeepImageField = kustomize.Keep

// Image replaces parts of the references to the image called Name.
type Image struct {
	Name    string `json:"name"`
	NewName string `json:"newName,omitempty"`
	NewTag  string `json:"newTag,omitempty"`
	Digest  string `json:"digest,omitempty"`
}

// Labels go on every object, and perhaps on its selectors and pod templates.
type Labels struct {
	Pairs                              map[string]string
	IncludeSelectors, IncludeTemplates bool
}

func (o KustomizeOptions) edit(namespace string) kustomize.Edit {
	edit := kustomize.Edit{
		Namespace: namespace, NamePrefix: o.NamePrefix, NameSuffix: o.NameSuffix, BuildMetadata: o.BuildMetadata,
		Components: o.Components, IgnoreMissingComponents: o.IgnoreMissingComponents, Annotations: o.Annotations,
		Labels: types.Label{Pairs: o.Labels.Pairs, IncludeSelectors: o.Labels.IncludeSelectors, IncludeTemplates: o.Labels.IncludeTemplates},
	}
	for _, patch := range o.Patches {
		edit.Patches = append(edit.Patches, patch.forKustomize())
	}
	for _, image := range o.Images {
		edit.Images = append(edit.Images, types.Image{Name: image.Name, NewName: image.NewName, NewTag: image.NewTag, Digest: image.Digest})
	}
	for _, name := range slices.Sorted(maps.Keys(o.Replicas)) {
		edit.Replicas = append(edit.Replicas, types.Replica{Name: name, Count: o.Replicas[name]})
	}
	return edit
}

func (p Patch) forKustomize() types.Patch {
	patch := types.Patch{Patch: p.Patch, Path: p.Path}
	if len(p.Options) > 0 {
		patch.Options = &types.PatchArgs{AllowNameChange: p.Options["allowNameChange"], AllowKindChange: p.Options["allowKindChange"]}
	}
	if t := p.Target; t != nil {
		patch.Target = &types.Selector{
			ResId:         resid.ResId{Gvk: resid.Gvk{Group: t.Group, Version: t.Version, Kind: t.Kind}, Namespace: t.Namespace, Name: t.Name},
			LabelSelector: t.LabelSelector, AnnotationSelector: t.AnnotationSelector,
		}
	}
	return patch
}
