package substitute

import (
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/sources/internal/manifest"
)

// InText replaces the variables in an object's YAML text, as Flux does. So a value
// may become a number or a list. A variable that is not set is empty. Errors quote no value.
func InText(object manifest.Object, lookup Lookup) (map[string]any, error) {
	if optsOut(object) || !mentionsVariable(object.Content) {
		return object.Content, nil
	}
	template, err := yaml.Marshal(object.Content)
	if err != nil {
		return object.Content, object.Origin.Errorf("%s: %w", object.ID(), err)
	}
	text, err := evaluate(string(template), func(name string, hasDefault bool) (string, bool) {
		value, _ := lookup(name, hasDefault)
		return value, true
	})
	if err != nil {
		return object.Content, object.Origin.Errorf("%s has a ${...} that is not valid; write $${ to keep the text, or annotate the object with %s: disabled", object.ID(), optOut)
	}
	if documents, err := decode.Kubectl.Documents([]byte(text)); err == nil && len(documents) == 1 {
		if content, isMap := documents[0].Value.(map[string]any); isMap {
			return content, nil
		}
	}
	return object.Content, object.Origin.Errorf("%s is not valid YAML once its variables are replaced; put quotes around the value that has YAML's punctuation", object.ID())
}

func mentionsVariable(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if strings.Contains(key, "$") || mentionsVariable(item) {
				return true
			}
		}
	case []any:
		for _, item := range value {
			if mentionsVariable(item) {
				return true
			}
		}
	case string:
		return strings.Contains(value, "$")
	}
	return false
}
