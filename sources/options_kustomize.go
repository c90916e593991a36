package sources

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

// FluxOptions are the parts of a Flux Kustomization's build that Kustomize has no field for.
type FluxOptions struct{}
