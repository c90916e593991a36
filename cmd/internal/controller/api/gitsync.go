package api

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// GitSync keeps a unit of objects in step with a path in a repository.
type GitSync struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              GitSyncSpec   `json:"spec"`
	Status            GitSyncStatus `json:"status,omitzero"`
}

// GitSyncList is a list of GitSyncs.
type GitSyncList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []GitSync `json:"items"`
}

// GitSyncSpec is described field by field in the CRD.
type GitSyncSpec struct {
	Source             Source          `json:"source"`
	Interval           metav1.Duration `json:"interval,omitzero"`
	Timeout            metav1.Duration `json:"timeout,omitzero"`
	ServiceAccountName string          `json:"serviceAccountName,omitempty"`
	Approval           ApprovalMode    `json:"approval,omitempty"`
	Prune              *bool           `json:"prune,omitempty"`
	DeletionPolicy     DeletionPolicy  `json:"deletionPolicy,omitempty"`
	Suspend            bool            `json:"suspend,omitempty"`
	DependsOn          []Dependency    `json:"dependsOn,omitempty"`
	TargetNamespace    string          `json:"targetNamespace,omitempty"`
	DefaultNamespace   string          `json:"defaultNamespace,omitempty"`
	Ignore             []IgnoreRule    `json:"ignore,omitempty"`
	Helm               Helm            `json:"helm,omitzero"`
	Decryption         *Keys           `json:"decryption,omitempty"`
	Verify             *Keys           `json:"verify,omitempty"`
	Substitution       Substitution    `json:"substitution,omitzero"`
}

// Source is a path in a git repository, or a chart in a chart repository or registry.
type Source struct {
	URL       string     `json:"url"`
	Ref       string     `json:"ref,omitempty"`
	Path      string     `json:"path,omitempty"`
	SecretRef *SecretRef `json:"secretRef,omitempty"`
	// ProxySecretRef is a Secret in the layout of Flux's.
	ProxySecretRef *SecretRef `json:"proxySecretRef,omitempty"`
}

// SecretRef has no namespace: it is always the GitSync's own.
type SecretRef struct {
	Name string `json:"name"`
}

// Keys are all the values of a Secret.
type Keys struct {
	SecretRef SecretRef `json:"secretRef"`
}

// ApprovalMode says which plans need an Approval.
type ApprovalMode string

// The approval modes.
const (
	WhenHeld ApprovalMode = "WhenHeld"
	Always   ApprovalMode = "Always"
)

// DeletionPolicy says what becomes of the objects when their GitSync is deleted.
type DeletionPolicy string

// The deletion policies.
const (
	OrphanObjects DeletionPolicy = "Orphan"
	DeleteObjects DeletionPolicy = "Delete"
)

// Dependency is another GitSync.
type Dependency struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// IgnoreRule leaves fields to other controllers. An empty selector field matches any object.
type IgnoreRule struct {
	Group     string   `json:"group,omitempty"`
	Kind      string   `json:"kind,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	Name      string   `json:"name,omitempty"`
	Paths     []string `json:"paths"`
}

// Helm applies when the source is a chart.
type Helm struct {
	Chart       string          `json:"chart,omitempty"`
	ReleaseName string          `json:"releaseName,omitempty"`
	ValuesFiles []string        `json:"valuesFiles,omitempty"`
	ValuesFrom  []ValuesRef     `json:"valuesFrom,omitempty"`
	Values      json.RawMessage `json:"values,omitempty"`
	SkipCRDs    bool            `json:"skipCRDs,omitempty"`
	SecretRef   *SecretRef      `json:"secretRef,omitempty"`
}

// Substitution gives the values of ${name} in the rendered objects.
type Substitution struct {
	Variables map[string]string `json:"variables,omitempty"`
	From      []DataRef         `json:"from,omitempty"`
}

// DataRef is a ConfigMap or Secret in the GitSync's namespace.
type DataRef struct {
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	Optional bool   `json:"optional,omitempty"`
}

// ValuesRef is one key of a ConfigMap or Secret.
type ValuesRef struct {
	DataRef `json:",inline"`
	Key     string `json:"key,omitempty"`
}

// NewGitSync returns a GitSync with its type and name filled in.
func NewGitSync(unit plan.Unit) *GitSync {
	return &GitSync{
		TypeMeta:   metav1.TypeMeta{APIVersion: GroupVersion.String(), Kind: "GitSync"},
		ObjectMeta: metav1.ObjectMeta{Namespace: unit.Namespace, Name: unit.Name},
	}
}

// Unit is the same unit as the command line's --name.
func (g *GitSync) Unit() plan.Unit { return plan.Unit{Namespace: g.Namespace, Name: g.Name} }

// User is the identity as which the unit's objects are read and written.
func (g *GitSync) User() string {
	return "system:serviceaccount:" + g.Namespace + ":" + cmp.Or(g.Spec.ServiceAccountName, "default")
}

// ObjectNamespace is where objects that name no namespace go. In SystemNamespace it
// is "default", as on the command line, to keep them away from the controller.
func (g *GitSync) ObjectNamespace() string {
	own := g.Namespace
	if own == SystemNamespace {
		own = metav1.NamespaceDefault
	}
	return cmp.Or(g.Spec.TargetNamespace, g.Spec.DefaultNamespace, own)
}

// Dependencies are spec.dependsOn with the namespaces filled in.
func (g *GitSync) Dependencies() []plan.Unit {
	units := make([]plan.Unit, len(g.Spec.DependsOn))
	for i, dependency := range g.Spec.DependsOn {
		units[i] = plan.Unit{Namespace: cmp.Or(dependency.Namespace, g.Namespace), Name: dependency.Name}
	}
	return units
}

// PollInterval is spec.interval, or its default.
func (s *GitSyncSpec) PollInterval() time.Duration { return cmp.Or(s.Interval.Duration, time.Minute) }

// IsPackagedChart reports whether the source is a chart repository or registry, and not git.
func (s *GitSyncSpec) IsPackagedChart() bool {
	return s.Helm.Chart != "" || strings.HasPrefix(s.Source.URL, "oci://")
}
