package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/placeholder"
	"github.com/gitopsctl/gitopsctl/internal/unit"
	"github.com/gitopsctl/gitopsctl/sources"
)

// valuesReference is an entry of valuesFrom.
type valuesReference struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
	Optional   bool   `json:"optional"`
	Literal    bool   `json:"literal"`
}

// values returns valuesFrom and values, and names the inputs that placeholders stand for.
func (r *helmRelease) values(ctx context.Context, around unit.Surroundings) (values []sources.HelmValues, missing []string) {
	for _, from := range r.ValuesFrom {
		entry, missingInput, exists := from.read(ctx, r.ref.Namespace, around)
		if exists {
			values = append(values, entry)
		}
		if missingInput != "" && !slices.Contains(missing, missingInput) {
			missing = append(missing, missingInput)
		}
	}
	if len(r.Values) > 0 {
		values = append(values, sources.HelmValues{Name: "spec.values", Content: r.Values, Layer: sources.FluxInline})
	}
	return values, missing
}

// read returns the values that the reference names. They do not exist only if they are optional and known to be absent.
func (v valuesReference) read(ctx context.Context, namespace string, around unit.Surroundings) (_ sources.HelmValues, missing string, exists bool) {
	key, object := cmp.Or(v.ValuesKey, "values.yaml"), fmt.Sprintf("%s %s/%s", v.Kind, namespace, v.Name)
	entry := sources.HelmValues{Name: fmt.Sprintf("key %s of %s", key, object), Key: v.TargetPath}
	found, err := around.Get(ctx, plan.Ref{Kind: v.Kind, Namespace: namespace, Name: v.Name})
	var value unit.Value
	if err == nil {
		value, exists = unit.Data(found.Object)[key]
	}
	// A name that is not known may be the name of an object that exists.
	isAbsent := (errors.Is(err, unit.ErrAbsent) || err == nil && !exists) && !placeholder.In(v.Name+key)
	switch {
	case isAbsent && v.Optional:
		return entry, "", false
	case err != nil:
		value.Text, missing = placeholder.Missing(entry.Name), object
	case !exists:
		value.Text, missing = placeholder.Missing(entry.Name), entry.Name
	case value.Unknown && value.Secret:
		missing = entry.Name
	}
	if v.TargetPath != "" {
		value.Text, entry.Syntax = v.syntaxOf(value.Text)
	}
	entry.Content, entry.Secret = []byte(value.Text), value.Secret
	return entry, missing, true
}

// syntaxOf applies the quoting rule of targetPath: a value in quotes is text, and loses all the quotes at its ends.
func (v valuesReference) syntaxOf(text string) (string, sources.ValueSyntax) {
	isIn := func(quote string) bool { return strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) }
	switch {
	case v.Literal:
		return text, sources.SetLiteral
	case isIn(`'`) || isIn(`"`):
		return strings.Trim(text, `'"`), sources.SetString
	}
	return text, sources.Set
}
