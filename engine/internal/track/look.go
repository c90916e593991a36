package track

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
)

// Look reads objects by name and judges them once. They are expected to match the
// label selector, if there is one. It also returns the objects, with nil for each that it did not get.
func Look(ctx context.Context, client *cluster.Client, registry *health.Registry, now time.Time, refs []plan.Ref, labels string) ([]health.Result, []*cluster.Object) {
	wants := make([]live.Want, len(refs))
	for i, ref := range refs {
		wants[i] = live.Want{Ref: ref, Labelled: labels != ""}
	}
	states := live.Read(ctx, client, labels, wants)
	objects := make([]*cluster.Object, len(refs))
	for i, ref := range refs {
		objects[i] = states[ref].Object
	}
	results := Assess(ctx, client, registry, now, objects)
	for i, ref := range refs {
		if err := states[ref].Err; err != nil && !meta.IsNoMatchError(err) {
			results[i] = Unreadable(err)
		}
	}
	return results, objects
}
