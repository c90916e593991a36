package release

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/internal/desired"
	"github.com/gitopsctl/gitopsctl/engine/internal/inventory"
	"github.com/gitopsctl/gitopsctl/engine/internal/live"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/fieldpath"
	"github.com/gitopsctl/gitopsctl/internal/kinds"
	"github.com/gitopsctl/gitopsctl/internal/redact"
	"github.com/gitopsctl/gitopsctl/sources"
)

// minTraced is the length from which a random text is unlikely to be in a field by chance.
const minTraced = 8

// Recorded returns the draws that a render is to give again.
func Recorded(inv *inventory.Inventory) sources.Draws {
	if len(inv.Draws()) == 0 {
		return nil
	}
	draws := sources.Draws{}
	for key, draw := range inv.Draws() {
		draws[key] = draw.Texts
	}
	return draws
}

// Draws is the outcome of Reconcile.
type Draws struct {
	// Record is what the inventory should have. It is nil if it cannot be stored.
	Record inventory.Draws
	// Warnings are by object. The zero Ref stands for the whole unit.
	Warnings map[plan.Ref][]string
}

// Reconcile makes the random values in the manifests agree with the cluster.
//
// A live value is never changed. It may differ from its draw, if it is from before draws were recorded, or if someone has
// rotated it. It then takes the draw's place in every manifest, so that an object which is created later fits those that exist.
func Reconcile(inv *inventory.Inventory, drawn sources.Draws, set *desired.Set, states map[plan.Ref]live.State) Draws {
	// inUse maps each drawn text to the one that is used for it.
	inUse := map[string]string{}
	for key, texts := range drawn {
		for _, text := range texts {
			if len(text) >= minTraced {
				inUse[text] = cmp.Or(inv.Draws()[key].Live[text], text)
			}
		}
	}
	result := Draws{Warnings: observe(inUse, set, states)}
	substitute(inUse, set)

	used := inventory.Draws{}
	for key, texts := range drawn {
		used[key] = newDraw(texts, inUse)
	}
	// A draw that is not used now is kept while there is room, for a revert or a feature that is switched on again.
	all := inventory.Draws{}
	maps.Copy(all, inv.Draws())
	maps.Copy(all, used)
	switch {
	case all.Fit():
		result.Record = all
	case used.Fit():
		result.Record = used
	default:
		result.Warnings[plan.Ref{}] = []string{"the chart's random values are too many to record, so objects that are created at different times may not agree on them"}
	}
	return result
}

func newDraw(texts []string, inUse map[string]string) inventory.Draw {
	draw := inventory.Draw{Texts: texts}
	for _, text := range texts {
		if other := inUse[text]; other != "" && other != text {
			if draw.Live == nil {
				draw.Live = map[string]string{}
			}
			draw.Live[text] = other
		}
	}
	return draw
}

// observe updates inUse from the live fields that hold a whole draw. It returns a warning for each that disagrees with an earlier one.
func observe(inUse map[string]string, set *desired.Set, states map[plan.Ref]live.State) map[plan.Ref][]string {
	warnings, seenIn := map[plan.Ref][]string{}, map[string]plan.Ref{}
	for _, o := range secretsFirst(set.Objects) {
		if len(o.VolatilePaths) == 0 || states[o.Ref].Object == nil {
			continue
		}
		rendered, found := volatileTexts(o, o.Manifest.Object), volatileTexts(o, states[o.Ref].Object.Content().Object)
		for _, path := range slices.Sorted(maps.Keys(rendered)) {
			draw, value := rendered[path], found[path]
			if inUse[draw] == "" {
				draw, value = decoded(draw), decoded(value)
			}
			switch first, seen := seenIn[draw]; {
			case inUse[draw] == "" || value == "" || value == redact.Marker:
			case !seen:
				inUse[draw], seenIn[draw] = value, o.Ref
			case inUse[draw] != value:
				warnings[o.Ref] = append(warnings[o.Ref], fmt.Sprintf(
					"the chart gives %s the same random value as %s, but the cluster has two different ones; delete the object that is wrong, and sync again", path, first))
			}
		}
	}
	return warnings
}

// secretsFirst returns the objects in the order in which to believe them. Pods read their values from the Secret.
func secretsFirst(objects []*desired.Object) []*desired.Object {
	var secrets, others []*desired.Object
	for _, o := range objects {
		if o.Ref.GroupKind() == kinds.Secret {
			secrets = append(secrets, o)
		} else {
			others = append(others, o)
		}
	}
	return append(secrets, others...)
}

func volatileTexts(o *desired.Object, content map[string]any) map[string]string {
	texts := map[string]string{}
	fieldpath.Rewrite(content, func(path string, value any) any {
		if text, isText := value.(string); isText && fieldpath.Within(path, o.VolatilePaths...) {
			texts[path] = text
		}
		return nil
	})
	return texts
}

// substitute puts the texts that are in use into the manifests, whether a field has them as they are or in base64.
func substitute(inUse map[string]string, set *desired.Set) {
	var pairs []string
	for text, other := range inUse {
		pairs = append(pairs, text, other)
	}
	replacer := strings.NewReplacer(pairs...)
	holdsDraw := func(text string) bool {
		for draw := range inUse {
			if strings.Contains(text, draw) {
				return true
			}
		}
		return false
	}
	for _, o := range set.Objects {
		if len(o.VolatilePaths) == 0 {
			continue
		}
		o.Manifest.Object = fieldpath.Rewrite(o.Manifest.Object, func(path string, value any) any {
			switch text, _ := value.(string); {
			case !fieldpath.Within(path, o.VolatilePaths...):
				return value
			case holdsDraw(text):
				value = replacer.Replace(text)
			case holdsDraw(decoded(text)):
				value = base64.StdEncoding.EncodeToString([]byte(replacer.Replace(decoded(text))))
			default:
				return value
			}
			o.DrawnPaths = append(o.DrawnPaths, path)
			return value
		})
	}
}

// decoded returns "" for a text that is not base64.
func decoded(text string) string {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return ""
	}
	return string(data)
}
