package pools

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/mco"
)

// moment is a pool of one node. The zero value is one that has finished with the config "old".
type moment struct {
	// goal, reached, current and desired name configs: the pool's two, and the node's.
	goal, reached, current, desired string
	nodeState, failure              string
	paused, unreadable              bool
}

func (m moment) yaml() string {
	config := func(name string) string { return "rendered-" + name }
	updated := m.goal == m.reached
	conditions := fmt.Sprintf(`{type: Updated, status: "%s"}`, map[bool]string{true: "True", false: "False"}[updated])
	if m.failure != "" {
		conditions += `, {type: ` + m.failure + `, status: "True", message: the pool's words}`
	}
	count := map[bool]int{true: 1}[updated]
	return fmt.Sprintf(`apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata: {name: worker}
spec: {paused: %t, nodeSelector: {matchLabels: {role: worker}}, configuration: {name: %s}}
status: {configuration: {name: %s}, machineCount: 1, updatedMachineCount: %d, readyMachineCount: %[4]d, conditions: [%s]}
---
apiVersion: v1
kind: Node
metadata:
  name: a
  labels: {role: worker}
  annotations: {%[6]s/currentConfig: %s, %[6]s/desiredConfig: %[8]s, %[6]s/state: "%[9]s", %[6]s/reason: the node's words}`,
		m.paused, config(m.goal), config(m.reached), count, conditions, mco.Group, config(m.current), config(m.desired), m.nodeState)
}

// replay is a cluster at whichever moment the test has got to.
type replay struct{ cluster.Reader }

type unreadable struct{ cluster.Reader }

func (unreadable) Each(context.Context, schema.GroupKind, string, func([]byte) error) error {
	return errors.New("connection refused")
}

func (r *replay) moveTo(t *testing.T, m moment) {
	t.Helper()
	saved, err := cluster.ReadSnapshot(strings.NewReader(m.yaml()))
	if err != nil {
		t.Fatal(err)
	}
	if r.Reader = saved; m.unreadable {
		r.Reader = unreadable{}
	}
}

func forecastOf(kind string, action plan.NodeAction) []plan.Disruption {
	return []plan.Disruption{{Object: plan.Ref{Kind: kind}, Action: action, MachineConfigPools: []string{"worker"}}}
}

func TestWhenAPoolHasFinished(t *testing.T) {
	var (
		settled  = moment{}
		rolling  = moment{goal: "new", desired: "new", nodeState: "Working"}
		done     = moment{goal: "new", reached: "new", current: "new", desired: "new"}
		stuck    = moment{goal: "new", desired: "new", nodeState: "Degraded", failure: "NodeDegraded"}
		wasStuck = moment{goal: "bad", desired: "bad", nodeState: "Degraded", failure: "NodeDegraded"}
		refused  = moment{failure: "RenderDegraded"}
		config   = forecastOf("MachineConfig", plan.NodeReboot)
		maybe    = forecastOf("Tuned", plan.NodeUnknown)
	)
	for name, c := range map[string]struct {
		forecast []plan.Disruption
		// The first moment is before the write. The wait may end only at the last.
		moments   []moment
		graceOver bool
		// resumed has a later run do the following.
		resumed, mayRepair bool
		ends               bool
		want               string
	}{
		"finishes":                     {forecast: config, moments: []moment{settled, settled, rolling, done}, ends: true},
		"faster than a poll":           {forecast: config, moments: []moment{settled, done}, ends: true},
		"never renders":                {forecast: config, moments: []moment{settled, settled}, graceOver: true, want: "Progressing waiting for the machine-config operator"},
		"status ahead of a node":       {forecast: config, moments: []moment{settled, {goal: "new", reached: "new"}}, want: "Progressing"},
		"still rolling":                {forecast: config, moments: []moment{settled, rolling}, want: "Progressing 0 of 1 nodes updated; a is updating"},
		"degrades":                     {forecast: config, moments: []moment{settled, rolling, stuck}, ends: true, want: "Degraded node a is Degraded: the node's words"},
		"fails to render":              {forecast: config, moments: []moment{settled, refused}, ends: true, want: "Degraded the pool's words"},
		"is paused":                    {forecast: config, moments: []moment{settled, {goal: "new", paused: true}}, ends: true, want: "Suspended paused"},
		"outlives the API server":      {forecast: config, moments: []moment{settled, {unreadable: true}, done}, ends: true},
		"cannot be read at the end":    {forecast: config, moments: []moment{settled, {unreadable: true}}, want: "Unknown cannot be read"},
		"is repaired":                  {forecast: config, moments: []moment{wasStuck, wasStuck, stuck, rolling, done}, ends: true},
		"is not repaired":              {forecast: config, moments: []moment{wasStuck, stuck}, want: "Degraded node a"},
		"recovers and fails again":     {forecast: config, moments: []moment{wasStuck, rolling, stuck}, ends: true, want: "Degraded"},
		"returns to the config it had": {forecast: config, moments: []moment{refused, refused, settled}, ends: true},
		"is unpaused":                  {forecast: forecastOf("MachineConfigPool", plan.NodeReboot), moments: []moment{{goal: "new", paused: true}, rolling, done}, ends: true},
		"resumed before the render":    {forecast: config, resumed: true, moments: []moment{settled, settled, rolling, done}, ends: true},
		"resumed, and never renders":   {forecast: config, resumed: true, moments: []moment{settled, settled}, graceOver: true, ends: true},
		"resumed, and found stuck":     {forecast: config, resumed: true, moments: []moment{settled, stuck}, ends: true, want: "Degraded"},
		"resumed by its repair":        {forecast: config, resumed: true, mayRepair: true, moments: []moment{settled, stuck, stuck, done}, ends: true},
		"may yet render":               {forecast: maybe, moments: []moment{settled, settled}, want: "Progressing"},
		"turns out to need no new one": {forecast: maybe, moments: []moment{settled, settled}, graceOver: true, ends: true},
	} {
		t.Run(name, func(t *testing.T) {
			state := &replay{}
			state.moveTo(t, c.moments[0])
			clock := clocktesting.NewFakeClock(time.Unix(1e9, 0))
			rollout, err := Before(t.Context(), state, clock, c.forecast)
			if err != nil {
				t.Fatal(err)
			}
			if c.resumed {
				rollout = Resume(state, clock, []inventory.Rollout{rollout.Unfinished()[0].Record}, c.mayRepair)
			}
			if c.graceOver {
				clock.Step(2 * renderGrace)
			}
			for i, m := range c.moments[1:] {
				state.moveTo(t, m)
				if ended := rollout.poll(t.Context(), func(string) {}); ended != (c.ends && i == len(c.moments)-2) {
					t.Fatalf("at moment %d, ended is %t: %+v", i+1, ended, rollout.pools[0].last)
				}
			}
			got := ""
			for _, left := range rollout.Unfinished() {
				got += left.Status + " " + left.Message
			}
			if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOnlyDisruptionIsFollowed(t *testing.T) {
	if rollout, err := Before(t.Context(), unreadable{}, clocktesting.NewFakeClock(time.Time{}), forecastOf("Image", plan.NodeReload)); rollout != nil || err != nil {
		t.Errorf("got %v, %v", rollout, err)
	}
}
