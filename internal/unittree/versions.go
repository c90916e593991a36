package unittree

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// chartChanges returns the charts that a unit moves to another version.
func chartChanges(p *pair) []plan.VersionChange {
	before, after := chartsOf(p.before), chartsOf(p.after)
	all := maps.Clone(before)
	maps.Copy(all, after)
	var changes []plan.VersionChange
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if n := p.latest(); before[name] != after[name] && (after[name] != "" || p.after == nil || n.problem == nil) {
			changes = append(changes, plan.VersionChange{Kind: plan.ChartVersion, Name: name, Before: before[name], After: after[name], Object: n.ref, Unit: n.ref})
		}
	}
	return changes
}

// chartsOf returns the versions of a unit's charts, by name. For a chart that
// was not fetched, it gives the version or the range that the definition asks for.
func chartsOf(n *node) map[string]string {
	versions := map[string]string{}
	if n == nil {
		return versions
	}
	for i, part := range n.nested.Parts {
		var name, version string
		if i < len(n.renders) {
			name, version = n.renders[i].Chart.Name, n.renders[i].Chart.Version
		}
		if name == "" && part.IsPackagedChart() && part.Options.Helm.ReleaseName != "" {
			inURL, tag, _ := strings.Cut(path.Base(part.Location), ":")
			name, version = path.Base(cmp.Or(part.Options.Helm.Chart, inURL)), cmp.Or(part.Options.Ref, tag, "latest")
		}
		if name != "" {
			versions[n.around.scrub(name)] = n.around.scrub(version)
		}
	}
	return versions
}
