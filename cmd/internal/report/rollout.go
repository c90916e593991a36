package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/english"
)

// pool is one pool's part in a rollout.
type pool struct {
	Name    string
	Nodes   int
	Moved   int
	Batches []batch
}

// batch is the nodes of one pool that go at the same time.
type batch struct {
	Number int
	Nodes  []rolloutNode
}

// rolloutNode is a node's forecast, and whether a blocker names the node.
type rolloutNode struct {
	plan.NodeForecast
	Stuck bool
	// StuckLabel is "stuck" or "may get stuck", for a node that is Stuck.
	StuckLabel string
}

// pools arranges a forecast's nodes by pool and batch.
func pools(f plan.Forecast) []pool {
	stuck := map[string]bool{}
	for _, blocker := range f.Blockers {
		stuck[blocker.Node] = true
	}
	nodes := slices.SortedStableFunc(slices.Values(f.Nodes), func(a, b plan.NodeForecast) int {
		return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Batch, b.Batch))
	})
	var all []pool
	for i, node := range nodes {
		if i == 0 || nodes[i-1].Pool != node.Pool {
			all = append(all, pool{Name: node.Pool})
		}
		p := &all[len(all)-1]
		if p.Nodes == 0 || nodes[i-1].Batch != node.Batch {
			p.Batches = append(p.Batches, batch{Number: node.Batch})
		}
		b := &p.Batches[len(p.Batches)-1]
		b.Nodes = append(b.Nodes, rolloutNode{node, stuck[node.Name], stuckLabel(f.Verdict)})
		p.Nodes++
		p.Moved += len(node.MovedPods)
	}
	return all
}

// actions gives "reboot" if that is what happens to every node, or else "reboot 2, drain 1".
func (p pool) actions() string {
	counts := map[plan.NodeAction]int{}
	var seen []plan.NodeAction
	for _, b := range p.Batches {
		for _, node := range b.Nodes {
			if counts[node.Action]++; counts[node.Action] == 1 {
				seen = append(seen, node.Action)
			}
		}
	}
	if len(seen) == 1 {
		return string(seen[0])
	}
	parts := make([]string, len(seen))
	for i, action := range seen {
		parts[i] = fmt.Sprintf("%s %d", action, counts[action])
	}
	return strings.Join(parts, ", ")
}

// Summary gives "pool worker: 17 nodes (reboot), 40 pods to move".
func (p pool) Summary() string {
	s := english.Count(p.Nodes, "node")
	if p.Name != "" {
		s = "pool " + p.Name + ": " + s
	}
	if actions := p.actions(); actions != string(plan.NodeNone) {
		s += " (" + actions + ")"
	}
	if p.Moved > 0 {
		s += ", " + english.Count(p.Moved, "pod") + " to move"
	}
	return s
}

// order gives "a, b → c (stuck) → … 12 more". It never folds the first stuck node.
func (p pool) order(style Style) string {
	room := style.limit(p.Nodes, 6)
	var batches []string
	hidden, stuckShown := 0, false
	for _, b := range p.Batches {
		var names []string
		for _, node := range b.Nodes {
			if room <= 0 && (!node.Stuck || stuckShown) {
				hidden++
				continue
			}
			if hidden > 0 {
				batches = append(batches, folded(hidden, "more"))
				hidden = 0
			}
			name := node.Name
			if node.Stuck {
				name, stuckShown = name+" ("+node.StuckLabel+")", true
			}
			names = append(names, name)
			room--
		}
		if len(names) > 0 {
			batches = append(batches, strings.Join(names, ", "))
		}
	}
	if hidden > 0 {
		batches = append(batches, folded(hidden, "more"))
	}
	return strings.Join(batches, " → ")
}

// risks are the outages and stranded pods of a forecast, as sentences.
func risks(f plan.Forecast) []string {
	var all []string
	for _, pod := range f.Stranded {
		all = append(all, withObjectName(pod.Pod, pod.Message))
	}
	for _, outage := range f.Outages {
		all = append(all, withObjectName(outage.Object, outage.Message))
	}
	return all
}
