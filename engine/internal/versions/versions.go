// Package versions finds the images whose versions a plan changes.
package versions

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/placeholder"
	"github.com/gitopsctl/gitopsctl/internal/redact"
)

// OfImages returns the changes of images in the objects that are there both before and after.
func OfImages(changes []plan.InputChange) []plan.VersionChange {
	found := []plan.VersionChange{}
	for _, change := range changes {
		if change.Before == nil || change.After == nil {
			continue
		}
		before, after := images{}, images{}
		before.collect(map[string]any(change.Before))
		after.collect(map[string]any(change.After))
		for _, name := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
			if gone, come := before[name].Difference(after[name]), after[name].Difference(before[name]); len(gone)+len(come) > 0 {
				found = append(found, plan.VersionChange{
					Kind: plan.ImageVersion, Name: name, Object: change.Object, Unit: change.Unit,
					Before: strings.Join(sets.List(gone), ", "), After: strings.Join(sets.List(come), ", "),
				})
			}
		}
	}
	return found
}

// images has the versions of each image.
type images map[string]sets.Set[string]

// collect looks for fields called image anywhere, because custom resources and chart values have them too.
func (all images) collect(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			all.collect(item)
		}
	case map[string]any:
		switch image := value["image"].(type) {
		case string:
			all.add(image)
		case map[string]any:
			if repository, isText := image["repository"].(string); isText && image["tag"] != nil {
				all.add(fmt.Sprint(repository, ":", image["tag"]))
			}
		}
		for _, entry := range value {
			all.collect(entry)
		}
	}
}

func (all images) add(reference string) {
	if reference == "" || strings.ContainsAny(reference, " \n") || placeholder.In(reference) || strings.Contains(reference, redact.Marker) {
		return
	}
	name, digest, isPinned := strings.Cut(reference, "@")
	version := ""
	// A colon before the last slash belongs to the registry's port.
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name, version = name[:colon], name[colon+1:]
	}
	if isPinned {
		version += "@" + digest
	}
	if all[name] == nil {
		all[name] = sets.New[string]()
	}
	all[name].Insert(cmp.Or(version, "latest"))
}
