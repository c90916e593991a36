package inventory

import (
	"reflect"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// Rollout is a MachineConfigPool that the unit set rolling, and has not seen finish.
type Rollout struct {
	Pool string `json:"pool"`
	// Causes are the objects that were written or deleted, and Since is when.
	Causes []plan.Ref `json:"causes"`
	Since  time.Time  `json:"since"`
	// From is the pool's rendered config before that.
	From string `json:"from"`
	// Started is set once the operator has been seen to take the change up.
	Started bool `json:"started"`
}

// Rollouts returns those that earlier runs left unfinished.
func (inv *Inventory) Rollouts() []Rollout { return inv.head.Rollouts }

// SetRollouts replaces them.
func (inv *Inventory) SetRollouts(rollouts []Rollout) {
	inv.dirty = inv.dirty || !reflect.DeepEqual(inv.head.Rollouts, rollouts)
	inv.head.Rollouts = rollouts
}
