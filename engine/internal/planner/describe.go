package planner

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/engine/forecast"
	"github.com/gitopsctl/gitopsctl/engine/internal/apply"
	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/internal/diff"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/nested"
	"github.com/gitopsctl/gitopsctl/internal/redact"
)

// describeDesired returns the change to a desired object, or nil if there is none. base may be nil.
func describeDesired(p *apply.Preview, base *desired.Set) *forecast.Change {
	switch {
	case base != nil && !p.Excluded:
		return describeAgainstBase(p, base.Get(p.Object.Ref))
	case p.Action == plan.Create:
		return describeWrite(p, p.Action, nil, p.After, p.UnknownPaths, p.Notes)
	case p.Action != "":
		return describeWrite(p, p.Action, cmp.Or(p.Before(), p.After), p.After, p.UnknownPaths, p.Notes)
	default:
		return nil
	}
}

// describeAgainstBase shows what the pull request changes, and not the drift or
// the earlier commits that a sync would also bring. inBase is nil for a new object.
func describeAgainstBase(p *apply.Preview, inBase *desired.Object) *forecast.Change {
	switch o := p.Object; {
	case inBase != nil:
		action, unknown := plan.Update, slices.Concat(inBase.UnknownPaths, o.UnknownPaths)
		if p.Action == plan.Replace {
			action = plan.Replace
		}
		if inBase.Ciphertext == o.Ciphertext {
			unknown = nil
		}
		return describeWrite(p, action, apply.WithVolatileOf(inBase, o), o.Manifest, unknown, p.Notes)
	case p.Action == "":
		change := describeWrite(p, plan.Create, nil, o.Manifest, nil, []string{"the cluster has it already"})
		change.Old = p.Before()
		return change
	case p.Action == plan.Create:
		return describeWrite(p, p.Action, nil, p.After, p.UnknownPaths, p.Notes)
	default:
		notes := slices.Concat(p.Notes, []string{"new to the source, and compared with the cluster's"})
		return describeWrite(p, p.Action, p.Before(), p.After, p.UnknownPaths, notes)
	}
}

// describeWrite describes a create, an update or a replacement. before is nil for a create.
func describeWrite(p *apply.Preview, action plan.Action, before, after *unstructured.Unstructured, unknown, notes []string) *forecast.Change {
	c := newChange(p.Object.Ref, action, before, after, func(object *unstructured.Unstructured) map[string]any {
		return apply.Content(p.Object, object)
	}, p.Object.DrawnPaths)
	c.Origin, c.UnknownPaths, c.Notes = p.Object.Origin, sets.List(sets.New(unknown...)), append(c.Notes, notes...)
	if before == nil {
		c.Diff = manifestFields(redact.Object(p.Object.Manifest.Object, p.Object.DrawnPaths...))
		return c
	}
	from, to := c.Before, c.After
	if action == plan.Replace {
		// The replacement has no defaults yet. They must not show as removed fields.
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
	if live := p.Before(); live != nil {
		c.RestartedPods = restartedPods(c, live.Object)
	}
	return c
}

// describeRemoval describes a deletion, or a release with the reason for it.
func describeRemoval(ref plan.Ref, action plan.Action, object *unstructured.Unstructured, why string) *forecast.Change {
	content := func(object *unstructured.Unstructured) map[string]any { return diff.Content(object.Object) }
	if action == plan.Delete {
		return newChange(ref, action, object, nil, content, nil)
	}
	c := newChange(ref, action, object, object, content, nil)
	c.Notes = []string{why}
	return c
}

// newChange masks both sides of a change. content picks the fields of an object that count.
func newChange(ref plan.Ref, action plan.Action, before, after *unstructured.Unstructured, content func(*unstructured.Unstructured) map[string]any, alsoSecret []string) *forecast.Change {
	c := &forecast.Change{Old: before, New: after}
	c.Change = plan.Change{Object: ref, Action: action, ChangedPaths: []string{}, UnknownPaths: []string{}, Diff: []plan.FieldDiff{}, Notes: []string{}}
	var from, to map[string]any
	if before != nil {
		from = content(before)
	}
	if after != nil {
		to = content(after)
	}
	c.Before, c.After = redact.Pair(from, to, alsoSecret...)
	return c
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

// restartedPods counts the pods that a new pod template replaces.
func restartedPods(c *forecast.Change, live map[string]any) int {
	if kind := c.Object.GroupKind(); kind != kinds.Deployment && kind != kinds.DaemonSet && kind != kinds.StatefulSet {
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
	pods := count(live, "status", "replicas") + count(live, "status", "currentNumberScheduled")
	if live["status"] == nil {
		pods = count(live, "spec", "replicas")
	}
	return max(0, pods-count(c.After, "spec", "updateStrategy", "rollingUpdate", "partition"))
}
