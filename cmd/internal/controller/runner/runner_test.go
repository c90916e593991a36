package runner

import (
	"context"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/events"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/schedule"
)

func TestAPanicFailsTheAttemptAndClaimsNoFallback(t *testing.T) {
	var published []events.Event
	// With no cluster, the attempt panics.
	runner := Runner{Publish: func(_ context.Context, event events.Event) { published = append(published, event) }}
	result := runner.Run(t.Context(), Job{}, schedule.Attempt{Fallback: "c0"}, NewSlots(1).New("", false))
	if result.Outcome != api.Failed || len(published) != 2 {
		t.Fatalf("the outcome is %q, after %v", result.Outcome, published)
	}
	if _, ok := published[0].(events.Panicked); !ok {
		t.Errorf("the first event is %T", published[0])
	}
	if message := published[1].(events.Concluded).State.Message; !strings.Contains(message, "internal error") || strings.Contains(message, "enforcing") {
		t.Errorf("the status says %q", message)
	}
}
