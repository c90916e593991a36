package engine_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/sources"
)

// In this snapshot, the pod was deleted a few seconds ago, and is not stuck yet.
const youngPod = `{apiVersion: gitopsctl.io/v1alpha1, kind: Snapshot, metadata: {name: snapshot}, formatVersion: 1, time: "2026-01-02T03:04:05Z"}
---
{apiVersion: v1, kind: Node, metadata: {name: worker}}
---
apiVersion: v1
kind: Pod
metadata: {name: leaving, namespace: shop, deletionTimestamp: "2026-01-02T03:04:00Z", finalizers: [example.com/tidy]}
spec: {nodeName: worker}
status: {phase: Running}`

// drainer is a source of one object, and knows that it drains every node.
type drainer struct{}

func (drainer) Render(context.Context, sources.Target) (*sources.Revision, error) {
	manifest := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Agent", "metadata": map[string]any{"name": "a"}}}
	return &sources.Revision{Objects: []sources.Object{{Manifest: manifest}}}, nil
}

func (drainer) Effects(_ context.Context, _ forecast.State, changes []forecast.Change) ([]forecast.Effect, error) {
	return []forecast.Effect{{Object: changes[0].Object, Action: plan.NodeDrain}}, nil
}

func TestObjectsInASnapshotDoNotAge(t *testing.T) {
	e, err := engine.Offline(strings.NewReader(youngPod), engine.Options{
		Disruptors: []forecast.Disruptor{drainer{}},
		Now:        func() time.Time { return time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC) },
	})
	if err != nil {
		t.Fatal(err)
	}
	p, err := e.Plan(t.Context(), engine.Request{Source: drainer{}})
	if err != nil || p.Forecast.Verdict != plan.ForecastSafe {
		t.Errorf("the plan is %+v: %v", p, err)
	}
	if answer, err := e.WhatIf(t.Context(), forecast.Question{DrainAll: true}); err != nil || answer.Verdict != plan.ForecastSafe {
		t.Errorf("the what-if is %+v: %v", answer, err)
	}
}
