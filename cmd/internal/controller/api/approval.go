package api

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Approval releases one held plan of one GitSync, once.
type Approval struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              ApprovalSpec   `json:"spec"`
	Status            ApprovalStatus `json:"status,omitzero"`
}

// ApprovalList is a list of Approvals.
type ApprovalList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Approval `json:"items"`
}

// ApprovalSpec cannot be edited.
type ApprovalSpec struct {
	// GitSync is in the Approval's namespace.
	GitSync string `json:"gitSync"`
	Plan    string `json:"plan"`
	// Approver is checked on admission against the user who creates the Approval.
	Approver  string      `json:"approver"`
	Reason    string      `json:"reason"`
	ExpiresAt metav1.Time `json:"expiresAt"`
}

// ApprovalStatus is set when the first approved change is made.
type ApprovalStatus struct {
	UsedAt   metav1.Time `json:"usedAt,omitzero"`
	Revision string      `json:"revision,omitempty"`
}

// Usable reports whether the Approval can still release its plan. One that a
// sync applied never can: git must not approve itself.
func (a *Approval) Usable(now time.Time) bool {
	_, fromGit := a.Labels[UnitNameLabel]
	return !fromGit && a.DeletionTimestamp == nil && a.Status.UsedAt.IsZero() && now.Before(a.Spec.ExpiresAt.Time)
}
