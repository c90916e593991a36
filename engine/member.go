package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/internal/apply"
	"github.com/gitopsctl/gitopsctl/engine/internal/diff"
	"github.com/gitopsctl/gitopsctl/engine/internal/order"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/internal/redact"
)

// member is an object that takes part in a run.
type member struct {
	order.Item
	node int
	// preview is set for a desired object.
	preview *apply.Preview
	// live is the object as it was read, or last written.
	live   *cluster.Object
	health health.Result
	// change is set when there is an Action.
	change *forecast.Change
	// stop is the level of the finding that keeps the change back, or "".
	stop plan.Level
	// approved is set when an approval has released the change.
	approved bool

	attempt
}

func (d *draft) add(m *member) *member {
	m.node = len(d.members)
	d.members = append(d.members, m)
	d.byRef[m.Ref] = m
	return m
}

func (d *draft) where(match func(*member) bool) []*member {
	var found []*member
	for _, m := range d.members {
		if match(m) {
			found = append(found, m)
		}
	}
	return found
}

func (m *member) changes() bool { return m.change != nil }

// pending reports whether the member's change is still to be made.
func (m *member) pending() bool { return m.changes() && !m.change.Done && m.failure == nil }

func nodesOf(members []*member) []int {
	nodes := make([]int, len(members))
	for i, m := range members {
		nodes[i] = m.node
	}
	return nodes
}

// describe sets the member's change. before is nil for a create, and after for a deletion.
func (m *member) describe(action plan.Action, before, after *unstructured.Unstructured, unknown, notes []string) {
	m.Action = action
	m.change = &forecast.Change{Old: before, New: after}
	c := m.change
	c.Change = plan.Change{
		Object: m.Ref, Action: action, ChangedPaths: []string{}, Diff: []plan.FieldDiff{},
		UnknownPaths: sortedSet(unknown), Notes: append([]string{}, notes...),
	}
	c.Before, c.After = redact.Pair(m.content(before), m.content(after))
	if m.preview == nil {
		return
	}
	c.Origin = m.preview.Object.Origin
	if before == nil {
		c.Diff = manifestFields(redact.Object(m.Object.Object))
		return
	}
	from, to := c.Before, c.After
	if action == plan.Replace {
		// The replacement has no defaults yet, which is not to say that they go.
		to = diff.Overlay(from, to, nil)
	}
	for _, field := range diff.Fields(from, to) {
		if fieldpath.Within(field.Path, c.UnknownPaths...) {
			continue
		}
		c.Diff = append(c.Diff, field)
		if !slices.Contains(c.ChangedPaths, field.Path) {
			c.ChangedPaths = append(c.ChangedPaths, field.Path)
		}
	}
	c.RestartedPods = m.restartedPods()
}

func (m *member) content(object *unstructured.Unstructured) map[string]any {
	switch {
	case object == nil:
		return nil
	case m.preview != nil:
		return apply.Content(m.preview.Object, object)
	default:
		return diff.Content(object.Object)
	}
}

// manifestFields lists what a manifest says beyond its identity.
func manifestFields(manifest map[string]any) []plan.FieldDiff {
	fields := []plan.FieldDiff{}
	for _, section := range []string{"labels", "annotations"} {
		if entries := nested.Map(manifest, "metadata", section); len(entries) > 0 {
			fields = append(fields, plan.FieldDiff{Path: "metadata." + section, After: entries})
		}
	}
	for _, key := range kinds.ContentKeys(manifest) {
		fields = append(fields, plan.FieldDiff{Path: fieldpath.Key("", key), After: manifest[key]})
	}
	return fields
}

// restartedPods counts the pods that a new template replaces.
func (m *member) restartedPods() int {
	kind, c := m.Ref.GroupKind(), m.change
	if m.live == nil || kind != kinds.Deployment && kind != kinds.DaemonSet && kind != kinds.StatefulSet {
		return 0
	}
	inTemplate := func(path string) bool { return fieldpath.Within(path, "spec.template") }
	rolls := slices.ContainsFunc(slices.Concat(c.ChangedPaths, c.UnknownPaths), inTemplate) &&
		nested.Value(c.After, "spec", "paused") != true && nested.Text(c.After, "spec", "updateStrategy", "type") != "OnDelete"
	if !rolls && c.Action != plan.Replace {
		return 0
	}
	count := func(object map[string]any, path ...string) int {
		n, _ := nested.Value(object, path...).(int64)
		return int(n)
	}
	live := m.live.Content().Object
	pods := count(live, "status", "replicas") + count(live, "status", "currentNumberScheduled")
	if live["status"] == nil {
		pods = count(live, "spec", "replicas")
	}
	return max(0, pods-count(c.After, "spec", "updateStrategy", "rollingUpdate", "partition"))
}

func sortedSet(items []string) []string {
	items = append([]string{}, items...)
	slices.Sort(items)
	return slices.Compact(items)
}
