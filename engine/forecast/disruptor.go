package forecast

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// Disruptor knows what some changes do to nodes, such as those to the settings
// of an in-house node agent.
type Disruptor interface {
	// Effects is given the changes that are still to be made, and answers for
	// those that it knows. It should read state only if there are any. An error
	// stops the run: where the answer is not known, the action is plan.NodeUnknown.
	Effects(ctx context.Context, state State, changes []Change) ([]Effect, error)
}

// Effect is what one change does to some nodes. It adds to what the built-in
// rules say and cannot lower it, but it does stand in for the "unknown" given to
// a kind that has no rule.
type Effect struct {
	// Object is that of the change.
	Object plan.Ref
	Action plan.NodeAction
	// Message says why. It must not quote a secret value.
	Message string
	// Nodes selects by label; nil selects every node.
	Nodes labels.Selector
	// Pool names the rollout. Effects with one Pool share one pass over their
	// nodes, at the fastest of their paces; different pools roll at the same time.
	Pool string
	// MaxUnavailable is how many nodes go at once: a count, or a percentage of
	// those selected, rounded down. It is never less than 1.
	MaxUnavailable intstr.IntOrString
}
