package managers_test

import (
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/ruletest"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

type (
	testCase = ruletest.Case
	want     = ruletest.Want
)

var (
	nothing = want{Action: plan.NodeNone, Verdict: plan.ForecastNone}
	unknown = want{Action: plan.NodeUnknown, Verdict: plan.ForecastUnknown}
)

func replaces(turns string) want {
	return want{Action: plan.NodeReplace, Turns: turns, Verdict: plan.ForecastSafe}
}
func drains(turns string) want {
	return want{Action: plan.NodeDrain, Turns: turns, Verdict: plan.ForecastSafe}
}

func list(objects ...string) []string { return objects }

// update is a commit that changes one object of a cluster, which has a node that nothing touches.
func update(cluster []string, before, after string) testCase {
	return testCase{Cluster: append(list(ruletest.Node("other", "", "", ""), before), cluster...), Apply: list(after)}
}

func deletion(cluster []string, object string) testCase {
	s := update(cluster, object, "")
	s.Apply, s.Delete = nil, list(object)
	return s
}

type row struct {
	name     string
	testCase testCase
	want     want
}

func runRows(t *testing.T, rows []row) {
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) { r.testCase.Run(t).Check(t, r.want) })
	}
}
