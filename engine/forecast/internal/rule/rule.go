// Package rule is what the built-in disruption rules are written in: the World
// that they are given, and the Effects that they return.
package rule

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/drain"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/english"
)

// Rule returns the effects of the changes that it knows, and reads the cluster
// only if there are any. A change to a kind that manages nodes counts as known
// once it has an Effect, even a Harmless one.
type Rule func(ctx context.Context, w *World) []Effect

// Effect is what one change does to nodes.
type Effect struct {
	Object plan.Ref
	// Action is the strongest on any node. It is given even if the nodes are not known.
	Action plan.NodeAction
	// Message says why. An effect without one is not worth showing.
	Message  string
	Rollouts []Rollout
	// Blockers stop the rollout whatever the pods do.
	Blockers  []plan.Blocker
	Notes     []string
	Unchecked []string
	// Partial is set when the rollouts may miss nodes.
	Partial bool
	// Risks are reasons, which the simulation cannot weigh, why the rollouts may not go as forecast.
	Risks []string
	// Needs are the changes that the effect counts on having been written first.
	Needs []plan.Ref
	// Credential is set when the change replaces the nodes' pull credential.
	Credential *drain.Credential
}

// Pool is a set of nodes that one controller updates at one pace.
type Pool struct {
	// Kind tells apart the pools of different controllers.
	Kind, Name string
}

// Rollout is one change's pass over the nodes of one pool.
type Rollout struct {
	Pool   Pool
	Action plan.NodeAction
	// Turns are in order. Their fates count only for a drain, reboot or replacement.
	Turns []drain.Turn
	// Pace is how many nodes go at once.
	Pace int
	// Elsewhere is set for the nodes of another cluster, whose pods cannot be seen.
	Elsewhere bool
}

// AllAtOnce is the pace of a rollout without a limit.
const AllAtOnce = math.MaxInt

// Harmless is the effect of a change that is known to leave nodes alone.
func Harmless(object plan.Ref) Effect {
	return Effect{Object: object, Action: plan.NodeNone}
}

// NoteRevert says, where it is so, that taking the change back would disrupt as much again.
func (e *Effect) NoteRevert() {
	if e.Action.Disrupts() && e.Action != plan.NodeUnknown {
		e.Notes = append(e.Notes, fmt.Sprintf("reverting the change to %s would %s the nodes again", e.Object, e.Action))
	}
}

// Blocker makes one from its chain of causes, the root cause last.
func Blocker(node, reason, fix string, chain ...string) plan.Blocker {
	return plan.Blocker{Node: node, Reason: reason, Fix: fix, Chain: chain, Message: strings.Join(chain, ": ")}
}

// Unreadable records that something which the rollouts turn on could not be read.
func (e *Effect) Unreadable(what string, err error) {
	e.Partial = true
	e.Unchecked = append(e.Unchecked, fmt.Sprintf("%s could not be read: %v", what, err))
}

// Turns gives each node the same fate.
func Turns(nodes []*corev1.Node, fate drain.Fate) []drain.Turn {
	turns := make([]drain.Turn, len(nodes))
	for i, node := range nodes {
		turns[i] = drain.Turn{Node: node.Name, Fate: fate}
	}
	return turns
}

// Strongest returns the strongest of some actions, and none of none.
func Strongest(actions ...plan.NodeAction) plan.NodeAction {
	return slices.MaxFunc(append([]plan.NodeAction{plan.NodeNone}, actions...), plan.NodeAction.Compare)
}

// Few lists the first few of some names.
func Few(names []string) string { return english.First(3, names) }
