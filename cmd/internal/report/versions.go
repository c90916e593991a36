package report

import (
	"cmp"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/english"
)

var versionColumns = []string{"Kind", "Name", "Before", "After", "Where"}

// versionRows has one row for each image or chart that moves between two versions, however many units and clusters use it.
func (r review) versionRows() (rows [][]string) {
	var moves []plan.VersionChange
	units, clusters := map[plan.VersionChange][]string{}, map[plan.VersionChange][]string{}
	addNew := func(names []string, name string) []string {
		if slices.Contains(names, name) {
			return names
		}
		return append(names, name)
	}
	for _, target := range r {
		if target.Err != nil {
			continue
		}
		for _, change := range target.Plan.Versions {
			move := plan.VersionChange{Kind: change.Kind, Name: change.Name, Before: change.Before, After: change.After}
			if units[move] == nil {
				moves = append(moves, move)
			}
			units[move], clusters[move] = addNew(units[move], cmp.Or(change.Unit, change.Object).String()), addNew(clusters[move], target.Name)
		}
	}
	slices.SortStableFunc(moves, func(a, b plan.VersionChange) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	for _, move := range moves {
		where := english.First(2, units[move])
		if !r.single() {
			where += " on " + english.First(3, clusters[move])
		}
		rows = append(rows, []string{string(move.Kind), move.Name, cmp.Or(shortRevision(move.Before), "-"), cmp.Or(shortRevision(move.After), "-"), where})
	}
	return rows
}
