package state

// Phase is how far an object's change has got.
//
//	Unchanged
//
//	Untried ──┬──► Done
//	   │      ├──► Terminating ──► Done
//	   ▼      ├──► Failed
//	Retrying ─┴──► Interrupted
//
// A hold or a wait is not a phase. It keeps a change in its phase for as long as the gate repeats it.
type Phase int

const (
	// Unchanged objects have nothing to write in this sync. They stay in this phase.
	Unchanged Phase = iota
	// Untried changes have not been sent yet.
	Untried
	// Retrying changes have returned an error, and will be sent again.
	Retrying
	// Terminating objects have been deleted, and a finalizer still holds them.
	Terminating
	// Done changes have been written. For a deletion, the object is gone.
	Done
	// Failed changes have returned an error, and will not be sent again.
	Failed
	// Interrupted changes were being sent when the sync ended. They may have gone through.
	Interrupted
)

func (p Phase) String() string {
	return [...]string{"Unchanged", "Untried", "Retrying", "Terminating", "Done", "Failed", "Interrupted"}[p]
}

// Unwritten reports whether there is a change that is not known to be written, and that has not failed for good.
func (p Phase) Unwritten() bool { return p == Untried || p == Retrying || p == Interrupted }

// Written reports whether the cluster has accepted the change.
func (p Phase) Written() bool { return p == Terminating || p == Done }

// Pending reports whether there is a change that is neither Done nor Failed.
func (p Phase) Pending() bool { return p.Unwritten() || p == Terminating }
