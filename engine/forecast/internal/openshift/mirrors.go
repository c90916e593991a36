package openshift

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/rule"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// mirrorLists are the fields in which the three kinds of mirror set list their
// mirrors, and whether those serve only pulls by digest.
var mirrorLists = map[string]bool{"repositoryDigestMirrors": true, "imageDigestMirrors": true, "imageTagMirrors": false}

// registrySettings covers the mirror sets and the Image config, which are merged into registries.conf.
func (p *platform) registrySettings(ctx context.Context, c *rule.Change) trigger {
	specs := readMergeSet(ctx, p.world, func(object rule.Object) rule.Object { return object.Map("spec") },
		contentPolicyKind, digestMirrorsKind, tagMirrorsKind, imageKind)
	var t trigger
	found := specs.differencesInAnyOrder(p, c, registriesDiff(specs.ifFirst(c)), registriesDiff(specs.ifLast(c)), &t)

	const sources = "spec.registrySources."
	isImage := c.Object.GroupKind() == imageKind
	if isImage && c.Uncompared(sources+"insecureRegistries", sources+"blockedRegistries") || !isImage && c.Uncompared("spec") {
		found = []difference{{part: partFile, name: registriesFile}}
	}
	if isImage && c.Touches(sources+"allowedRegistries", sources+"blockedRegistries") {
		found = append(found, difference{part: partFile, name: signaturesFile})
	}
	if isImage && c.Touches(sources+"containerRuntimeSearchRegistries") {
		found = append(found, difference{part: partFile, name: searchFile})
	}
	t.targets = p.inAllPools(found...)
	return t
}

func registriesDiff(from, to map[plan.Ref]rule.Object) []difference {
	change := &registriesChange{from: mergeRegistries(from), to: mergeRegistries(to)}
	if reflect.DeepEqual(change.from, change.to) {
		return nil
	}
	return []difference{{part: partFile, name: registriesFile, registries: change}}
}

func mergeRegistries(specs map[plan.Ref]rule.Object) registries {
	merged := registries{byName: map[string]registry{}}
	edit := func(name string, change func(*registry)) {
		r := merged.byName[name]
		change(&r)
		merged.byName[name] = r
	}
	for _, ref := range slices.SortedFunc(maps.Keys(specs), plan.Ref.Compare) {
		spec := specs[ref]
		for list, digestOnly := range mirrorLists {
			for _, entry := range spec.Items(list) {
				for _, location := range entry.Strings("mirrors") {
					edit(entry.Text("source"), func(r *registry) {
						r.blocked = r.blocked || entry.Text("mirrorSourcePolicy") == "NeverContactSource"
						if m := (mirror{location: location, digestOnly: digestOnly}); !slices.Contains(r.mirrors, m) {
							r.mirrors = append(r.mirrors, m)
						}
					})
				}
			}
		}
		for _, name := range spec.Strings("registrySources.insecureRegistries") {
			edit(name, func(r *registry) { r.insecure = true })
		}
		for _, name := range spec.Strings("registrySources.blockedRegistries") {
			edit(name, func(r *registry) { r.blocked = true })
		}
	}
	return merged
}
