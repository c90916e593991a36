package plan

// NestedUnit is a unit that an object defines, such as a Flux Kustomization or an Argo CD Application.
type NestedUnit struct {
	// Unit is the object that defines it.
	Unit Ref `json:"unit"`
	// Parent is the unit that makes that object. It is nil if the source itself holds the object.
	Parent *Ref `json:"parent"`
	// Cluster is where the unit's objects go. It is empty for the cluster that the source itself is for.
	Cluster string `json:"cluster"`
	// Opened is false if the unit's objects are not known. Reason then says why.
	Opened bool   `json:"opened"`
	Reason string `json:"reason"`

	// Origin is the FILE:LINE of the object that defines the unit.
	Origin string `json:"origin"`
	// Source says, for people, where the unit's manifests come from.
	Source    string `json:"source"`
	Suspended bool   `json:"suspended"`
	DependsOn []Ref  `json:"dependsOn"`
	// Missing are the inputs, such as a Secret with values, that could not be read.
	Missing []string `json:"missing"`
	// Changed is set, in a plan with a base, if the commit changes the unit, its source or its objects.
	Changed bool `json:"changed,omitempty"`
	// Deleted is set if the plan deletes the object that defines the unit.
	Deleted bool `json:"deleted,omitempty"`
}

// VersionKind says what a VersionChange is about.
type VersionKind string

// The things that have versions.
const (
	ImageVersion VersionKind = "image"
	ChartVersion VersionKind = "chart"
)

// VersionChange is an image or a chart that moves to another version.
type VersionChange struct {
	Kind VersionKind `json:"kind"`
	// Name is the image without its tag and digest, or the chart's name.
	Name string `json:"name"`
	// Before is empty if the image or chart is new, and After if it is removed.
	Before string `json:"before"`
	After  string `json:"after"`
	// Object uses the image, or defines the chart's release.
	Object Ref `json:"object"`
	// Unit makes Object. It is zero for the source's own objects.
	Unit Ref `json:"unit,omitzero"`
}
