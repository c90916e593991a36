package api

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// The conditions of a GitSync, as kstatus reads them. All three carry the same reason.
const (
	Ready       = "Ready"
	Reconciling = "Reconciling"
	Stalled     = "Stalled"
)

// Reason is the state of a GitSync in a word.
type Reason string

// Synced is the only reason with which a GitSync is Ready.
const Synced Reason = "Synced"

// The reasons that pass by themselves, and set Reconciling.
const (
	Progressing        Reason = "Progressing"
	Waiting            Reason = "Waiting"
	DependencyNotReady Reason = "DependencyNotReady"
	Busy               Reason = "Busy"
)

// The reasons that need someone to act, and set Stalled. The controller keeps trying all the same.
const (
	Held              Reason = "Held"
	Denied            Reason = "Denied"
	Unhealthy         Reason = "Unhealthy"
	Failed            Reason = "Failed"
	SourceUnavailable Reason = "SourceUnavailable"
	InvalidSpec       Reason = "InvalidSpec"
)

// Suspended sets none of the conditions.
const Suspended Reason = "Suspended"

// Superseded appears only in history, for a sync that a newer commit or an edit cut short.
const Superseded Reason = "Superseded"

// Condition returns the type of the condition that is true for this reason, if any is.
func (r Reason) Condition() string {
	switch r {
	case Synced:
		return Ready
	case Progressing, Waiting, DependencyNotReady, Busy:
		return Reconciling
	case Suspended:
		return ""
	default:
		return Stalled
	}
}

// GitSyncStatus says where a unit stands, and why.
type GitSyncStatus struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	// Revision is the last commit that was applied in full and found healthy.
	Revision string   `json:"revision,omitempty"`
	Accepted Accepted `json:"accepted,omitzero"`
	// Plan is there while some of it has not been carried out. A large one is abridged.
	Plan      *plan.Plan          `json:"plan,omitempty"`
	Unhealthy []plan.ObjectHealth `json:"unhealthy,omitempty"`
	// History has the newest sync first.
	History []Record `json:"history,omitempty"`
}

// Accepted is the newest commit that rendered and was not denied. It is what
// the controller enforces while git is unreachable.
type Accepted struct {
	URL        string `json:"url"`
	Ref        string `json:"ref,omitempty"`
	Revision   string `json:"revision"`
	Generation int64  `json:"generation"`
}

// Record is one past sync.
type Record struct {
	Time     metav1.Time `json:"time"`
	Revision string      `json:"revision,omitempty"`
	Outcome  Reason      `json:"outcome"`
	// Changes counts the objects written.
	Changes int `json:"changes"`
	// Drift is set when neither git nor the spec had changed.
	Drift      bool   `json:"drift,omitempty"`
	ApprovedBy string `json:"approvedBy,omitempty"`
	Message    string `json:"message,omitempty"`
}

// State returns the reason and message of the conditions; both are empty before the first sync.
func (s *GitSyncStatus) State() (Reason, string) {
	ready := meta.FindStatusCondition(s.Conditions, Ready)
	if ready == nil {
		return "", ""
	}
	return Reason(ready.Reason), ready.Message
}

// IsReady reports whether the current spec is synced.
func (g *GitSync) IsReady() bool {
	return g.Status.ObservedGeneration == g.Generation && meta.IsStatusConditionTrue(g.Status.Conditions, Ready)
}

// PendingPlan returns the plan that an approval would release, or nil.
func (s *GitSyncStatus) PendingPlan() *plan.Plan {
	if s.Plan != nil && (s.Plan.Verdict == plan.Held || s.Plan.Verdict == plan.Waiting) {
		return s.Plan
	}
	return nil
}

// ShortRevision abbreviates a commit, and leaves a chart's version whole.
func ShortRevision(revision string) string {
	if len(revision) < 40 {
		return revision
	}
	return revision[:12]
}
