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
	// Effects is given the changes that are still to be made, and returns effects for those that it recognises. It
	// should read state only if it recognises some. An error stops the run. If an effect is not known, return the
	// action plan.NodeUnknown.
	Effects(ctx context.Context, state State, changes []Change) ([]Effect, error)
}

// Effect is what one change does to some nodes. It adds to the effects of the built-in rules, and cannot weaken
// them. It does replace the "unknown" that is given to a kind with no rule.
type Effect struct {
	// Object is the object that is changed.
	Object plan.Ref
	Action plan.NodeAction
	// Message says why. It must not quote a secret value.
	Message string
	// Nodes selects by label; nil selects every node.
	Nodes labels.Selector
	// Pool names the rollout. Effects with the same Pool share one rollout, which uses the largest of their
	// MaxUnavailable. Different pools roll at the same time.
	Pool string
	// MaxUnavailable is how many nodes go at once: a count, or a percentage of
	// those selected, rounded down. It is never less than 1.
	MaxUnavailable intstr.IntOrString
}
