package events

import (
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// Version is one commit under one generation of the spec. For a packaged chart, Commit is its version.
type Version struct {
	Generation int64
	Commit     string
}

// State is what an attempt has found out about a unit.
type State struct {
	Version
	Reason  api.Reason
	Message string
	// Plan is nil unless some of it is stopped or has failed.
	Plan      *plan.Plan
	Unhealthy []plan.ObjectHealth
}

// StoredState returns the State that a GitSync's status shows, for a new leader to carry on from.
func StoredState(status *api.GitSyncStatus) State {
	state := State{
		Version:   Version{Generation: status.ObservedGeneration, Commit: status.Accepted.Revision},
		Unhealthy: status.UnhealthyObjects(),
	}
	state.Reason, state.Message = status.State()
	if status.Plan != nil {
		state.Plan, state.Commit = &status.Plan.Plan, status.Plan.Revision
	}
	return state
}

// Blocker says what keeps a unit from being synced at all, or from being synced to its newest commit.
type Blocker struct {
	Reason  api.Reason
	Message string
}
