// Package track judges the health of live objects: once, or as they change.
package track

import (
	"context"
	"time"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/redact"
	"github.com/gitopsctl/gitopsctl/internal/related"
)

// Assess judges each object once; a nil one is Missing. Related objects are
// listed a kind at a time, and only for an APIService, for a workload whose pods have changed lately, or to explain a failure.
func Assess(ctx context.Context, reader cluster.Reader, registry *health.Registry, now time.Time, objects []*cluster.Object) []health.Result {
	view := related.Read(ctx, reader)
	results := make([]health.Result, len(objects))
	for i, object := range objects {
		if object == nil {
			results[i] = notFound
			continue
		}
		results[i] = scrubbed(registry.Explain(registry.Assess(ctx, object, now, view), object, now, view), object)
	}
	return results
}

// scrubbed removes an object's secret values, which conditions and events can quote.
func scrubbed(result health.Result, object *cluster.Object) health.Result {
	if result.Message == "exists" {
		return result // It quotes nothing, and most Secrets end here.
	}
	var scrubber redact.Scrubber
	scrubber.AddObject(object.Content().Object)
	result.Reason, result.Message = scrubber.Text(result.Reason), scrubber.Text(result.Message)
	return result
}

// Report returns an object's health as users and gates see it. The scrubber should know the secret
// values of the whole unit, because an object's conditions and events can quote any Secret.
func Report(ref plan.Ref, result health.Result, scrubber *redact.Scrubber) plan.ObjectHealth {
	return plan.ObjectHealth{
		Object: ref, Status: string(result.Status), Reason: scrubber.Text(result.Reason), Message: scrubber.Text(result.Message), Failing: result.Failing,
	}
}

var notFound = health.Result{Status: health.Missing, Reason: "NotFound", Message: "does not exist"}

// Unreadable is the health of an object that could not be read.
func Unreadable(err error) health.Result {
	return health.Result{Status: health.Unknown, Reason: "Unreadable", Message: "cannot be read: " + err.Error()}
}
