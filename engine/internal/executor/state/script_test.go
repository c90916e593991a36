package state

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/gitopsctl/gitopsctl/engine/internal/apply"
	"github.com/gitopsctl/gitopsctl/engine/internal/order"
	"github.com/gitopsctl/gitopsctl/engine/internal/planner"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
)

const testTimeout = 5 * time.Minute

var (
	testKinds = map[string]schema.GroupKind{"workload": kinds.Deployment, "crd": kinds.CRD, "budget": kinds.Budget}

	testHealth = map[string]health.Result{
		"healthy":     {Status: health.Healthy},
		"progressing": {Status: health.Progressing},
		"lost":        {Status: health.Degraded, Final: true},
	}

	testErrors = map[string]error{
		"invalid":     errors.New("the object is invalid"),
		"unavailable": apierrors.NewServiceUnavailable("the server is starting"),
		"notFound":    apierrors.NewNotFound(schema.GroupResource{Resource: "serviceaccounts"}, "app"),
		"deadAPI":     cluster.ErrUnavailable,
	}
)

// script drives a Machine on a fake clock.
type script struct {
	*Machine
	t     testing.TB
	clock *clocktesting.FakeClock
	nodes map[string]int
}

// newScript takes objects as "NAME WORD...". The words are:
//
//	create, update, delete, external   the action or role; with none, the object is unchanged
//	workload, crd, budget              the kind; with none, a ConfigMap
//	progressing, lost                  the health; with none, healthy
//	disruptive, skipHealth, excluded
//	after=NAME, wave=N
func newScript(t testing.TB, settings Settings, objects ...string) *script {
	t.Helper()
	s := &script{t: t, clock: clocktesting.NewFakeClock(time.Unix(1e9, 0)), nodes: map[string]int{}}
	planned, items := make([]planner.Object, len(objects)), make([]order.Item, len(objects))
	for node, text := range objects {
		planned[node] = s.parseObject(text, planned)
		items[node], s.nodes[planned[node].Ref.Name] = planned[node].Item, node
	}
	graph, err := order.Build(items, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	settings.Timeout = testTimeout
	s.Machine = New(planned, graph, settings)
	s.SetVerdict(plan.Allowed, nil)
	s.Start(s.clock.Now(), s.clock.Now().Add(testTimeout))
	return s
}

func (s *script) parseObject(text string, earlier []planner.Object) planner.Object {
	words := strings.Fields(text)
	o := planner.Object{Preview: &apply.Preview{}, Health: testHealth["healthy"]}
	o.Ref, o.Object = plan.Ref{Kind: "ConfigMap", Name: words[0]}, &unstructured.Unstructured{Object: map[string]any{}}
	for _, word := range words[1:] {
		switch word, value, _ := strings.Cut(word, "="); word {
		case "create", "update":
			o.Action = plan.Action(word)
		case "delete":
			o.Action, o.Role, o.Preview = plan.Delete, planner.Removed, nil
		case "external":
			o.Role, o.Object, o.Preview = planner.External, nil, nil
		case "workload", "crd", "budget":
			o.Ref.Group, o.Ref.Kind = testKinds[word].Group, testKinds[word].Kind
		case "progressing", "lost":
			o.Health = testHealth[word]
		case "disruptive":
			o.Disruptive = true
		case "skipHealth":
			o.Keys.SkipHealth = true
		case "excluded":
			o.Preview.Excluded = true
		case "after":
			o.Keys.DependsOn = append(o.Keys.DependsOn, earlier[s.node(value)].Ref)
		case "wave":
			o.Keys.HasWave = true
			if _, err := fmt.Sscan(value, &o.Keys.Wave); err != nil {
				s.t.Fatal(err)
			}
		default:
			s.t.Fatalf("unknown word %q", word)
		}
	}
	return o
}

func (s *script) node(name string) int {
	node, ok := s.nodes[name]
	if !ok {
		s.t.Fatalf("no object is called %q", name)
	}
	return node
}

// do takes events, parted by commas:
//
//	done NAME, terminating NAME, unreadable NAME, interrupt NAME, giveUp
//	refuse NAME ERROR    with one of testErrors
//	health NAME HEALTH   with one of testHealth
//	pool NAME HEALTH     the object has set a pool rolling; "pool" alone says that all have finished
//	gate NAME=LEVEL...   the gate stops just these
//	+DURATION            time passes
func (s *script) do(events string) {
	for event := range strings.SplitSeq(events, ",") {
		if words := strings.Fields(event); len(words) > 0 {
			s.doOne(words[0], words[1:])
		}
	}
}

func (s *script) doOne(verb string, args []string) {
	now := s.clock.Now()
	switch verb {
	case "done":
		s.Completed(s.node(args[0]), now)
	case "terminating":
		s.StillTerminating(s.node(args[0]), now)
	case "unreadable":
		s.Unreadable(s.node(args[0]), now)
	case "interrupt":
		s.Interrupt(s.node(args[0]))
	case "giveUp":
		s.GiveUpRetries()
	case "refuse":
		s.Refused(s.node(args[0]), testErrors[args[1]], now)
	case "health":
		s.SetHealth(s.node(args[0]), testHealth[args[1]], now)
	case "pool":
		results := map[int]health.Result{}
		if len(args) > 0 {
			results[s.node(args[0])] = testHealth[args[1]]
		}
		s.SetPoolHealth(results, now)
	case "gate":
		verdict, stopped := plan.Allowed, map[int]plan.Level{}
		for _, arg := range args {
			name, level, _ := strings.Cut(arg, "=")
			stopped[s.node(name)] = plan.Level(level)
			verdict = map[string]plan.Verdict{"hold": plan.Held, "wait": plan.Waiting}[level]
		}
		s.SetVerdict(verdict, stopped)
	default:
		elapsed, err := time.ParseDuration(verb)
		if err != nil {
			s.t.Fatal(err)
		}
		s.clock.Step(elapsed)
	}
}

// next gives the action, and the names of the batch or of the awaited objects.
func (s *script) next() string {
	next := s.Next(s.clock.Now())
	text := next.Action.String()
	for _, node := range append(next.Batch, next.Awaited...) {
		text += " " + s.planned[node].Ref.Name
	}
	return text
}
