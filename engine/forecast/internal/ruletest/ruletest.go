// Package ruletest forecasts a commit against a cluster, both written as YAML, for the rules' tests.
package ruletest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/redact"
)

// Now is the time of every forecast: a Wednesday, at noon.
var Now = time.Date(2026, time.March, 4, 12, 0, 0, 0, time.UTC)

// Case is a cluster and a commit. Each string is one object.
type Case struct {
	// Cluster holds every object of the cluster. If it is nil, every read fails.
	Cluster []string
	// Hidden are the kinds that may not be read.
	Hidden []string
	// Base holds the objects of the previous revision. If it is set, changes are computed against it and not
	// against Cluster.
	Base []string
	// Apply holds the objects to create or update. Of those in Delete and Release, only the identity matters.
	Apply, Delete, Release []string
	// Unknown are the UnknownPaths of the first object applied.
	Unknown       []string
	Extra         []forecast.Disruptor
	AssumeRevoked bool
}

// Outcome is the result of running a Case.
type Outcome struct {
	plan.Forecast
	Order []plan.Edge
	// Reads counts the reads of the cluster.
	Reads int
}

// Assess is the first half of Run.
func (s Case) Assess(t *testing.T) (*forecast.Impact, error) {
	t.Helper()
	return forecast.Assess(t.Context(), s.state(t), s.Extra, s.changes(t), Now)
}

// Run forecasts the commit as the engine does: changes that disrupt no node are made first.
func (s Case) Run(t *testing.T) Outcome {
	t.Helper()
	state, changes := s.state(t), s.changes(t)
	impact, err := forecast.Assess(t.Context(), state, s.Extra, changes, Now)
	if err != nil {
		t.Fatal(err)
	}
	return Outcome{Forecast: impact.Forecast(t.Context(), changes, s.AssumeRevoked), Order: impact.Order(), Reads: state.reads}
}

func (s Case) changes(t *testing.T) []forecast.Change {
	t.Helper()
	earlier := map[plan.Ref]*unstructured.Unstructured{}
	from := s.Cluster
	if s.Base != nil {
		from = s.Base
	}
	for _, object := range Objects(t, from...) {
		earlier[plan.RefOf(object)] = object
	}
	var changes []forecast.Change
	add := func(action plan.Action, ref plan.Ref, before, after *unstructured.Unstructured) {
		change := forecast.Change{Old: before, New: after}
		change.Object, change.Action = ref, action
		if before != nil {
			change.Before = redact.Object(before.Object)
		}
		if after != nil {
			change.After = redact.Object(after.Object)
		}
		changes = append(changes, change)
	}
	for _, object := range Objects(t, s.Apply...) {
		ref, action := plan.RefOf(object), plan.Create
		if earlier[ref] != nil {
			action = plan.Update
		}
		add(action, ref, earlier[ref], object)
	}
	if s.Unknown != nil {
		changes[0].UnknownPaths = s.Unknown
	}
	for _, object := range Objects(t, s.Delete...) {
		add(plan.Delete, plan.RefOf(object), object, nil)
	}
	for _, object := range Objects(t, s.Release...) {
		add(plan.Release, plan.RefOf(object), object, nil)
	}
	return changes
}

func snapshot(t *testing.T, objects []string) *cluster.Snapshot {
	t.Helper()
	if len(objects) == 0 {
		return &cluster.Snapshot{}
	}
	text := strings.Join(objects, "\n---\n")
	saved, err := cluster.ReadSnapshot(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return saved
}

// Objects decodes YAML.
func Objects(t *testing.T, objects ...string) []*unstructured.Unstructured {
	t.Helper()
	all, err := snapshot(t, objects).All()
	if err != nil {
		t.Fatal(err)
	}
	contents := make([]*unstructured.Unstructured, len(all))
	for i, object := range all {
		contents[i] = object.Content()
	}
	return contents
}

// state is a dump that is known to be complete.
type state struct {
	saved    *cluster.Snapshot
	testCase Case
	reads    int
}

func (s Case) state(t *testing.T) *state { return &state{saved: snapshot(t, s.Cluster), testCase: s} }

func (s *state) refusal(kind schema.GroupKind) error {
	s.reads++
	if s.testCase.Cluster == nil || slices.Contains(s.testCase.Hidden, kind.Kind) {
		return errors.New("forbidden")
	}
	return nil
}

func (s *state) Each(ctx context.Context, kind schema.GroupKind, namespace string, visit func([]byte) error) error {
	if err := s.refusal(kind); err != nil {
		return err
	}
	if err := s.saved.Each(ctx, kind, namespace, visit); !errors.Is(err, cluster.ErrNotCaptured) {
		return err
	}
	return nil
}

func (s *state) Get(ctx context.Context, kind schema.GroupKind, namespace, name string) ([]byte, error) {
	if err := s.refusal(kind); err != nil {
		return nil, err
	}
	object, err := s.saved.Get(ctx, kind, namespace, name)
	if errors.Is(err, cluster.ErrNotCaptured) {
		return nil, apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, name)
	}
	return object, err
}

// Action is the strongest of the disruptions.
func (o Outcome) Action() plan.NodeAction {
	action := plan.NodeNone
	for _, d := range o.Disruptions {
		if d.Action.Compare(action) > 0 {
			action = d.Action
		}
	}
	return action
}

// Turns gives the nodes by batch, as "a b | c".
func (o Outcome) Turns() string {
	var text strings.Builder
	for i, node := range o.Nodes {
		if i > 0 && node.Batch != o.Nodes[i-1].Batch {
			text.WriteString(" |")
		}
		text.WriteString(" " + node.Name)
	}
	return strings.TrimSpace(text.String())
}

// Want is what a test expects. Action and Turns are always checked, the rest where set.
type Want struct {
	Action  plan.NodeAction
	Turns   string
	Verdict plan.ForecastVerdict
	// Says is part of some message, note or unchecked item.
	Says string
}

// Check fails the test unless the outcome is as wanted.
func (o Outcome) Check(t *testing.T, want Want) {
	t.Helper()
	all := fmt.Sprintf("%+v", o.Forecast)
	if o.Action() != want.Action || o.Turns() != want.Turns || want.Verdict != "" && o.Verdict != want.Verdict || !strings.Contains(all, want.Says) {
		t.Errorf("got %s of %q, %s; want %+v\n%s", o.Action(), o.Turns(), o.Verdict, want, all)
	}
}

// Node is a ready node. The arguments are the contents of YAML flow mappings:
// its labels, the rest of its metadata, and its spec.
func Node(name, labels, metadata, spec string) string {
	if metadata != "" {
		metadata = ", " + metadata
	}
	return fmt.Sprintf(`apiVersion: v1
kind: Node
metadata: {name: %s, labels: {%s}%s}
spec: {%s}
status: {allocatable: {cpu: "8", memory: 8Gi, pods: "100"}, conditions: [{type: Ready, status: "True"}]}`, name, labels, metadata, spec)
}

// Object is an object with a spec. Name may be NAMESPACE/NAME, and go on with more of the metadata.
func Object(apiVersion, kind, name, spec string) string {
	if namespace, rest, ok := strings.Cut(name, "/"); ok && !strings.Contains(namespace, ",") {
		name = rest + ", namespace: " + namespace
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: {%s}", apiVersion, kind, name, spec)
}

// Guarded is a ready pod on a node, under a budget that allows no eviction.
func Guarded(node string) []string {
	return []string{`apiVersion: v1
kind: Pod
metadata: {name: db, namespace: shop, labels: {app: db}}
spec: {nodeName: ` + node + `, containers: [{name: db, image: db}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`,
		Object("policy/v1", "PodDisruptionBudget", "shop/db", "minAvailable: 1, selector: {matchLabels: {app: db}}"),
	}
}
