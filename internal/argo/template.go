package argo

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/gosimple/slug"
	"github.com/valyala/fasttemplate"
	"sigs.k8s.io/yaml"
)

// maxTemplateOutput is about the size of the largest object that a cluster stores.
const maxTemplateOutput = 1 << 20

// parameters are what a generator gives for one Application. They are nested for
// Go templates. For the older syntax they are flat, with dots in their keys.
type parameters = map[string]any

// templating is the syntax of an ApplicationSet's templates.
type templating struct {
	GoTemplate bool     `json:"goTemplate"`
	Options    []string `json:"goTemplateOptions"`
}

// renderObject returns a copy of object with every text rendered, keys included.
func (t templating) renderObject(object map[string]any, set parameters) (map[string]any, error) {
	rendered := make(map[string]any, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		name, err := t.render(key, set)
		if err == nil {
			rendered[name], err = t.renderValue(object[key], set)
		}
		if err != nil {
			return nil, err
		}
	}
	return rendered, nil
}

func (t templating) renderValue(value any, set parameters) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return t.render(value, set)
	case map[string]any:
		return t.renderObject(value, set)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			if items[i], err = t.renderValue(item, set); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	return value, nil
}

func (t templating) render(text string, set parameters) (string, error) {
	switch {
	case !strings.Contains(text, "{{"):
		return text, nil
	case t.GoTemplate:
		return t.renderGo(text, set)
	}
	return fasttemplate.ExecuteFuncStringWithErr(text, "{{", "}}", func(w io.Writer, tag string) (int, error) {
		if value, isSet := set[strings.TrimSpace(tag)].(string); isSet {
			return io.WriteString(w, value)
		}
		return io.WriteString(w, "{{"+tag+"}}")
	})
}

func (t templating) renderGo(text string, set parameters) (string, error) {
	parsed := template.New("")
	for _, option := range t.Options {
		if !slices.Contains([]string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}, option) {
			return "", fmt.Errorf("spec.goTemplateOptions: %q is not an option of Go templates; use missingkey=error", option)
		}
		parsed.Option(option)
	}
	var output boundedText
	_, err := parsed.Funcs(functionsIn(text)).Parse(text)
	if err == nil {
		err = parsed.Execute(&output, set)
	}
	return output.text.String(), err
}

type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > maxTemplateOutput {
		return 0, errors.New("a template gives more than the limit of 1 MiB")
	}
	return b.text.Write(data)
}

var words = regexp.MustCompile(`\w+`)

// functionsIn returns the functions that text may call. To install all of them takes far longer than to render a field.
func functionsIn(text string) template.FuncMap {
	all, used := functions(), template.FuncMap{}
	for _, word := range words.FindAllString(text, -1) {
		if function, exists := all[word]; exists {
			used[word] = function
		}
	}
	return used
}

var functions = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(all, name)
	}
	all["normalize"], all["slugify"] = normalize, slugify
	all["toYaml"] = func(value any) (string, error) {
		data, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(data), "\n"), err
	}
	all["fromYaml"], all["fromYamlArray"] = fromYAML[map[string]any], fromYAML[[]any]
	return all
})

func fromYAML[T any](text string) (value T, err error) {
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}

var notInDNSName = regexp.MustCompile(`[^-a-z0-9.]`)

// normalize makes text a valid name of an object.
func normalize(text string) string {
	text = notInDNSName.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(text[:min(len(text), 253)], "-.")
}

// slugSettings guards the library's settings, which are global.
var slugSettings sync.Mutex

// slugify takes an optional length, whether to cut only between words, and the text.
func slugify(arguments ...any) string {
	slugSettings.Lock()
	defer slugSettings.Unlock()
	slug.MaxLength, slug.EnableSmartTruncate = 50, true
	var text string
	for _, argument := range arguments {
		switch argument := argument.(type) {
		case int:
			slug.MaxLength = argument
		case bool:
			slug.EnableSmartTruncate = argument
		case string:
			text = argument
		}
	}
	return slug.Make(normalize(text))
}
