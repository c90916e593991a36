package release

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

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

// WithoutMoved returns the recorded draws less those that a render has put into none of their former fields, and reports whether
// there are any. A call is known by its position, so when a chart's list of users changes, one user's password would go to another.
func WithoutMoved(inv *inventory.Inventory, drawn sources.Draws, set *desired.Set) (_ sources.Draws, anyMoved bool) {
	kept, fields := Recorded(inv), volatileFields(set)
	for key, texts := range drawn {
		before, now := inv.Draws()[key].Fields, fieldsWith(texts, fields)
		if len(before) > 0 && len(now) > 0 && !sets.New(before...).HasAny(now...) {
			delete(kept, key)
			anyMoved = true
		}
	}
	return kept, anyMoved
}

// volatileFields returns the text of each volatile field, followed by what that decodes to as base64.
func volatileFields(set *desired.Set) map[string]string {
	fields := map[string]string{}
	for _, o := range set.Objects {
		for path, text := range volatileTexts(o, o.Manifest.Object) {
			fields[o.Ref.String()+" "+path] = text + " " + decoded(text)
		}
	}
	return fields
}

func fieldsWith(texts []string, fields map[string]string) []string {
	var found []string
	for field, content := range fields {
		if slices.ContainsFunc(texts, func(text string) bool { return len(text) >= minTraced && strings.Contains(content, text) }) {
			found = append(found, field)
		}
	}
	slices.Sort(found)
	return found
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
	used, fields := inventory.Draws{}, volatileFields(set)
	for key, texts := range drawn {
		used[key] = newDraw(texts, inUse, fieldsWith(texts, fields))
	}
	maps.DeleteFunc(inUse, func(text, other string) bool { return text == other })
	for _, o := range set.Objects {
		o.DrawnPaths = o.VolatilePaths
		if doubtful := substitute(inUse, o, states[o.Ref]); len(doubtful) > 0 {
			result.Warnings[o.Ref] = append(result.Warnings[o.Ref], fmt.Sprintf("some of the chart's random values in the cluster were not drawn by gitopsctl. "+
				"If %s is derived from one, as a checksum or a signed certificate is, it will not fit", strings.Join(doubtful, ", ")))
		}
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

func newDraw(texts []string, inUse map[string]string, fields []string) inventory.Draw {
	draw := inventory.Draw{Texts: texts, Fields: fields}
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
	if len(o.VolatilePaths) == 0 {
		return nil
	}
	texts := map[string]string{}
	fieldpath.Rewrite(content, func(path string, value any) any {
		if text, isText := value.(string); isText && fieldpath.Within(path, o.VolatilePaths...) {
			texts[path] = text
		}
		return nil
	})
	return texts
}

// substitute puts live values in the place of draws, whether a field has those as they are or in base64.
// It returns the volatile fields that are new to the cluster, and in which it could replace nothing.
func substitute(replacements map[string]string, o *desired.Object, state live.State) (doubtful []string) {
	if len(replacements) == 0 || len(o.VolatilePaths) == 0 {
		return nil
	}
	var pairs []string
	for text, other := range replacements {
		pairs = append(pairs, text, other)
	}
	var existing map[string]string
	if state.Object != nil {
		existing = volatileTexts(o, state.Object.Content().Object)
	}
	replace := strings.NewReplacer(pairs...).Replace
	o.Manifest.Object = fieldpath.Rewrite(o.Manifest.Object, func(path string, value any) any {
		switch text, isText := value.(string); {
		case !isText || !fieldpath.Within(path, o.VolatilePaths...):
		case replace(text) != text:
			return replace(text)
		case replace(decoded(text)) != decoded(text):
			return base64.StdEncoding.EncodeToString([]byte(replace(decoded(text))))
		case existing[path] == "":
			doubtful = append(doubtful, path)
		}
		return value
	})
	slices.Sort(doubtful)
	return doubtful
}

// decoded returns "" for a text that is not base64.
func decoded(text string) string {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return ""
	}
	return string(data)
}
