package flux

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/placeholder"
	"github.com/gitopsctl/gitopsctl/internal/unit"
	"github.com/gitopsctl/gitopsctl/sources"
)

type postBuild struct {
	Substitute     map[string]string `json:"substitute"`
	SubstituteFrom []struct {
		Kind     string `json:"kind"`
		Name     string `json:"name"`
		Optional bool   `json:"optional"`
	} `json:"substituteFrom"`
}

// setVariables puts the variables into options, and names the inputs that placeholders stand for.
func (p postBuild) setVariables(ctx context.Context, options *sources.Options, namespace string, around unit.Surroundings) (missing []string) {
	variables := map[string]unit.Value{}
	for _, from := range p.SubstituteFrom {
		name := fmt.Sprintf("%s %s/%s", from.Kind, namespace, from.Name)
		found, err := around.Get(ctx, plan.Ref{Kind: from.Kind, Namespace: namespace, Name: from.Name})
		switch {
		case err == nil:
			data := unit.Data(found.Object)
			useGiven(data, around.Variables())
			if maps.Copy(variables, data); slices.ContainsFunc(slices.Collect(maps.Values(data)), func(v unit.Value) bool { return v.Unknown }) {
				missing = append(missing, "the values of "+name)
			}
		// A name that is not known may be the name of an object that exists.
		case from.Optional && errors.Is(err, unit.ErrAbsent) && !placeholder.In(from.Name):
		default:
			maps.Copy(variables, around.Variables())
			missing, options.UnknownVariables = append(missing, name), append(options.UnknownVariables, name)
		}
	}
	for name, text := range p.Substitute {
		variables[name] = unit.Value{Text: text}
	}
	for name, value := range variables {
		// Flux drops line breaks, so that a value cannot change the structure around it.
		value.Text = strings.ReplaceAll(value.Text, "\n", "")
		variables[name] = value
	}
	options.Variables, options.SecretVariables = unit.SplitVariables(variables)
	return missing
}

// useGiven replaces the values that are encrypted or masked with those that the user gave.
func useGiven(data, given map[string]unit.Value) {
	for name, value := range given {
		if data[name].Unknown {
			data[name] = value
		}
	}
}
