package health_test

import (
	"context"
	"errors"
	"testing"

	"github.com/gitopsctl/gitopsctl/health"
)

// scripted does what an object's annotation says.
type scripted struct{}

func (scripted) Name() string { return "scripted" }

func (scripted) Assess(_ context.Context, live *health.Live) (health.Result, error) {
	switch does := live.Object().GetAnnotations()["does"]; does {
	case "error":
		return health.Result{Status: health.Healthy}, errors.New("no luck")
	case "panic":
		panic("no luck")
	default:
		return health.Result{Status: health.Status(does)}, nil
	}
}

func TestExtraAssessors(t *testing.T) {
	does := func(what string) string { return "annotations: {does: " + what + "}" }
	check(t, map[string]example{
		"adds a kind":              {widget, does("Healthy"), "", "Healthy"},
		"overrides a built-in":     {job, does("Degraded"), conditions("Complete=True"), "Degraded"},
		"passes":                   {job, "", conditions("Complete=True"), "Healthy: completed"},
		"errs":                     {job, does("error"), conditions("Complete=True"), "Unknown: assessor scripted failed: no luck"},
		"panics":                   {job, does("panic"), conditions("Complete=True"), "Unknown: assessor scripted failed: panic"},
		"invents a status":         {job, does("Green"), "", `Unknown: "Green" is not one of`},
		"cannot pass an older one": {widget, does("Healthy"), "status: {observedGeneration: 1}", "Progressing: generation 2"},
	}, scripted{})
}
