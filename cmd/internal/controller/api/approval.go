package api

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An Approval releases one held plan of one GitSync, once.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=gitopsctl
// +kubebuilder:metadata:labels="app.kubernetes.io/name=gitopsctl"
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=GitSync,type=string,JSONPath=`.spec.gitSync`
// +kubebuilder:printcolumn:name=Plan,type=string,JSONPath=`.spec.plan`
// +kubebuilder:printcolumn:name=Approver,type=string,JSONPath=`.spec.approver`
// +kubebuilder:printcolumn:name=Expires,type=string,JSONPath=`.spec.expiresAt`
// +kubebuilder:printcolumn:name=Used,type=date,JSONPath=`.status.usedAt`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.spec.reason`
type Approval struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	// +required
	Spec   ApprovalSpec   `json:"spec"`
	Status ApprovalStatus `json:"status,omitzero"`
}

// ApprovalList is a list of Approvals.
// +kubebuilder:object:root=true
type ApprovalList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Approval `json:"items"`
}

// ApprovalSpec cannot be edited.
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="an Approval cannot be edited; create another"
type ApprovalSpec struct {
	// The GitSync in this namespace.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	GitSync string `json:"gitSync"`

	// The id in the GitSync's status.plan.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Plan string `json:"plan"`

	// The user who creates the Approval.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Approver string `json:"approver"`

	// Why the plan may go ahead.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason"`

	// No sync starts on this Approval after this time.
	// +required
	ExpiresAt metav1.Time `json:"expiresAt"`
}

// ApprovalStatus is set when the first approved change is made.
type ApprovalStatus struct {
	// When the first approved change was made.
	UsedAt metav1.Time `json:"usedAt,omitzero"`
	// The commit that was being synced then.
	Revision string `json:"revision,omitempty"`
}

// Usable reports whether the Approval can still release its plan. An Approval that
// a sync applied is never usable, because a commit must not approve itself.
func (a *Approval) Usable(now time.Time) bool {
	_, fromGit := a.Labels[UnitNameLabel]
	return !fromGit && a.DeletionTimestamp == nil && a.Status.UsedAt.IsZero() && now.Before(a.Spec.ExpiresAt.Time)
}
