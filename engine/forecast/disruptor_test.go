package forecast_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/ruletest"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// fixedDisruptor gives its effects, each for the first change unless it names an object.
type fixedDisruptor struct {
	effects []forecast.Effect
	err     error
}

func (d fixedDisruptor) Effects(_ context.Context, _ forecast.State, changes []forecast.Change) ([]forecast.Effect, error) {
	for i := range d.effects {
		if d.effects[i].Object == (plan.Ref{}) {
			d.effects[i].Object = changes[0].Object
		}
	}
	return d.effects, d.err
}

func caseWith(object string, d fixedDisruptor) ruletest.Case {
	return ruletest.Case{
		Cluster: []string{
			ruletest.Node("a", "agent: new", "", ""), ruletest.Node("b", "agent: new", "", ""),
			ruletest.Node("c", "agent: new", "", ""), ruletest.Node("d", "agent: old", "", ""),
		},
		Apply: []string{object}, Extra: []forecast.Disruptor{d},
	}
}

var agentConfig = ruletest.Object("example.com/v1", "AgentConfig", "a", "")

func TestCustomDisruptors(t *testing.T) {
	type effects = []forecast.Effect
	agent := func(value string) labels.Selector { return labels.SelectorFromSet(labels.Set{"agent": value}) }
	network := ruletest.Object("nmstate.io/v1", "NodeNetworkConfigurationPolicy", "a", "")
	taint := ruletest.Node("a", "", "", "taints: [{key: a, effect: NoExecute}]")
	for name, c := range map[string]struct {
		object  string
		effects effects
		want    ruletest.Want
	}{
		"every node, one at a time": {agentConfig, effects{{Action: plan.NodeReboot}},
			ruletest.Want{Action: plan.NodeReboot, Turns: "a | b | c | d", Verdict: plan.ForecastSafe}},
		"a selector and a pace": {agentConfig, effects{{Action: plan.NodeDrain, Nodes: agent("new"), MaxUnavailable: intstr.FromString("70%")}},
			ruletest.Want{Action: plan.NodeDrain, Turns: "a b | c"}},
		"pools roll side by side": {agentConfig, effects{{Action: plan.NodeDrain, Nodes: agent("new"), Pool: "new"}, {Action: plan.NodeRestart, Nodes: agent("old"), Pool: "old"}},
			ruletest.Want{Action: plan.NodeDrain, Turns: "a d | b | c"}},
		"a restart is no disruption": {agentConfig, effects{{Action: plan.NodeRestart, Nodes: agent("old")}},
			ruletest.Want{Action: plan.NodeRestart, Turns: "d", Verdict: plan.ForecastNone}},
		"no node selected":             {agentConfig, effects{{Action: plan.NodeReboot, Nodes: agent("none")}}, ruletest.Want{Action: plan.NodeNone, Verdict: plan.ForecastNone}},
		"stands in for unknown":        {network, effects{{Action: plan.NodeNone}}, ruletest.Want{Action: plan.NodeNone, Verdict: plan.ForecastNone}},
		"cannot lower a built-in rule": {taint, effects{{Action: plan.NodeNone}}, ruletest.Want{Action: plan.NodeDrain, Turns: "a"}},
	} {
		t.Run(name, func(t *testing.T) { caseWith(c.object, fixedDisruptor{effects: c.effects}).Run(t).Check(t, c.want) })
	}
}

func TestUnknownDoesNotHideADrainThatSticks(t *testing.T) {
	testCase := caseWith(agentConfig, fixedDisruptor{effects: []forecast.Effect{{Action: plan.NodeUnknown}, {Action: plan.NodeDrain}}})
	testCase.Cluster = append(testCase.Cluster, ruletest.Guarded("b")...)
	testCase.Run(t).Check(t, ruletest.Want{Action: plan.NodeUnknown, Turns: "a | b | c | d", Verdict: plan.ForecastBlocked})
}

func TestABrokenDisruptorStopsTheRun(t *testing.T) {
	for says, d := range map[string]fixedDisruptor{
		"out of order":    {err: errors.New("out of order")},
		`"explode"`:       {effects: []forecast.Effect{{Action: "explode"}}},
		"does not change": {effects: []forecast.Effect{{Object: plan.Ref{Kind: "Pod", Name: "a"}, Action: plan.NodeNone}}},
		`"some"`:          {effects: []forecast.Effect{{Action: plan.NodeDrain, MaxUnavailable: intstr.FromString("some")}}},
	} {
		if _, err := caseWith(agentConfig, d).Assess(t); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error with %s", err, says)
		}
	}
}

func TestNoListOfAForecastIsNull(t *testing.T) {
	for _, action := range []plan.NodeAction{plan.NodeNone, plan.NodeReload, plan.NodeReboot, plan.NodeUnknown} {
		got := caseWith(agentConfig, fixedDisruptor{effects: []forecast.Effect{{Action: action}}}).Run(t)
		if text, err := json.Marshal(got.Forecast); err != nil || strings.Contains(string(text), "null") {
			t.Errorf("%s: %s, %v", action, text, err)
		}
	}
}
