// Package track judges the health of live objects: once, or as they change.
package track

import (
	"context"
	"time"

	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/redact"
	"github.com/gitopsctl/gitopsctl/internal/related"
)

// Assess judges each object once; a nil one is Missing. Related objects are
// listed a kind at a time, and only for an APIService or to explain a failure.
func Assess(ctx context.Context, reader cluster.Reader, registry *health.Registry, now time.Time, objects []*cluster.Object) []health.Result {
	around := related.Read(ctx, reader)
	results := make([]health.Result, len(objects))
	for i, object := range objects {
		if object == nil {
			results[i] = notFound
			continue
		}
		results[i] = scrubbed(registry.Explain(registry.Assess(ctx, object, now, around), object, now, around), object)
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

var notFound = health.Result{Status: health.Missing, Reason: "NotFound", Message: "does not exist"}

// Unreadable is the health of an object that could not be read.
func Unreadable(err error) health.Result {
	return health.Result{Status: health.Unknown, Reason: "Unreadable", Message: "cannot be read: " + err.Error()}
}
