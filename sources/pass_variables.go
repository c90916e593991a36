package sources

import (
	"fmt"
	"maps"

	"github.com/gitopsctl/gitopsctl/internal/placeholder"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
	"github.com/gitopsctl/gitopsctl/sources/internal/substitute"
)

// substitute replaces the variables in objects, in one of the two ways that package substitute has.
func (p *pass) substitute(objects []manifest.Object, replace func(manifest.Object, substitute.Lookup) (map[string]any, error)) {
	variables, unknown := map[string]string{}, p.options.UnknownVariables
	for name, value := range p.options.SecretVariables {
		variables[name] = p.Secret(value)
	}
	if maps.Copy(variables, p.options.Variables); len(variables)+len(unknown) == 0 {
		return
	}
	lookup := func(name string, hasDefault bool) (string, bool) {
		if value, isSet := variables[name]; isSet || len(unknown) == 0 {
			return value, isSet
		}
		p.Locked++
		value := placeholder.Missing(fmt.Sprint(unknown, name))
		switch {
		case p.Alternate:
			return placeholder.Vary(value), true
		case hasDefault:
			// The default is the best guess. The pass that traces placeholders still marks the field.
			return "", false
		}
		return value, true
	}
	for i, object := range objects {
		var err error
		objects[i].Content, err = replace(object, lookup)
		p.Fail(err)
	}
}
