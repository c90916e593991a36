package executor

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/engine/internal/executor/state"
	"github.com/gitopsctl/gitopsctl/engine/internal/planner"
	"github.com/gitopsctl/gitopsctl/engine/internal/track"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// healthFeed watches the objects, and passes their health on to the state machine.
type healthFeed struct {
	env   planner.Environment
	draft *planner.Draft
	state *state.Machine
	// tracker is set by start.
	tracker *track.Tracker
	// written are the objects that have been written since the last refresh.
	written []int
	// dependsOnChange are the nodes that depend on a change of this sync.
	dependsOnChange sets.Set[int]
}

func newHealthFeed(env planner.Environment, draft *planner.Draft, machine *state.Machine) *healthFeed {
	var changes []int
	for node, o := range draft.Objects {
		if o.Change != nil {
			changes = append(changes, node)
		}
	}
	return &healthFeed{env: env, draft: draft, state: machine, dependsOnChange: draft.Graph.Dependents(changes)}
}

// start begins to follow the objects that exist, and the External ones.
func (h *healthFeed) start(ctx context.Context) {
	h.tracker = track.New(ctx, h.draft.UserClient, h.env.Health, h.env.Now)
	for _, o := range h.draft.Objects {
		switch {
		case o.Role == planner.External:
			h.tracker.Follow(o.Ref, o.Health)
		case o.Role == planner.Desired && o.Live != nil && !o.Preview.Finished:
			h.tracker.Track(o.Live)
		}
	}
}

func (h *healthFeed) stop() { h.tracker.Close() }

// changed receives when there may be something for refresh to do.
func (h *healthFeed) changed() <-chan struct{} { return h.tracker.Changed() }

// track follows an object from the reply to its write, so that no older state of it is judged.
func (h *healthFeed) track(node int, written *cluster.Object) {
	h.tracker.Track(written)
	h.written = append(h.written, node)
}

// refresh gives the state machine the health that may have changed.
func (h *healthFeed) refresh(now time.Time) {
	nodes := h.written
	h.written = nil
	for _, ref := range h.tracker.TakeChanges() {
		if node, known := h.draft.Graph.Node(ref); known {
			nodes = append(nodes, node)
		}
	}
	for _, node := range nodes {
		o := h.draft.Objects[node]
		result := h.tracker.Result(o.Ref)
		// A stuck Deployment is often repaired by a change to something that it uses.
		if result.Reason == "ProgressDeadlineExceeded" && o.Change == nil && h.dependsOnChange.Has(node) {
			result.Final = false
		}
		h.state.SetHealth(node, result, now)
	}
}
