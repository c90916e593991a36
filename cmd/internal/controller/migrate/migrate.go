// Package migrate turns Flux's and Argo CD's resources into GitSyncs. Each field
// of a spec is either read or reported, so that nothing is dropped in silence.
package migrate

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/decode"
	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

// Result is what a file became.
type Result struct {
	GitSyncs []*api.GitSync
	// Notes say what was not carried over, and what is left to do.
	Notes []string
	// Skipped counts the Kustomizations and Applications that could not be converted.
	Skipped int
}

type converter struct {
	file    string
	objects []*object
	result  Result
}

// object is one resource of the file.
type object struct {
	*unstructured.Unstructured
	line int
	spec *fields
}

// Convert reads a YAML or JSON file, such as kubectl get prints. The name is for messages.
func Convert(name string, data []byte) (*Result, error) {
	documents, err := decode.Documents(data)
	if err != nil {
		return nil, decode.InFile(name, err)
	}
	c := &converter{file: name}
	for _, document := range decode.Flatten(documents) {
		content, _ := document.Value.(map[string]any)
		o := &object{Unstructured: &unstructured.Unstructured{Object: content}, line: document.Line}
		if o.GetKind() == "" {
			return nil, fmt.Errorf("%s:%d: this is not a Kubernetes object: it has no kind", name, document.Line)
		}
		o.spec = newFields("spec", content["spec"])
		c.objects = append(c.objects, o)
	}
	var problems []error
	for _, o := range c.objects {
		problems = append(problems, c.convert(o))
	}
	if err := errlist.Join(problems...); err != nil {
		return nil, err
	}
	if len(c.result.GitSyncs) == 0 && c.result.Skipped == 0 {
		return nil, fmt.Errorf("%s holds no Flux Kustomization and no Argo CD Application", name)
	}
	return &c.result, nil
}

func (c *converter) convert(o *object) error {
	var conv *conversion
	switch o.GroupVersionKind().GroupKind().String() {
	case "Kustomization.kustomize.toolkit.fluxcd.io":
		conv = c.fromFlux(o)
	case "Application.argoproj.io":
		conv = c.fromArgo(o)
	case "HelmRelease.helm.toolkit.fluxcd.io", "ApplicationSet.argoproj.io":
		c.note(o, "is not converted; write a GitSync for it")
		return nil
	default:
		if group := o.GroupVersionKind().Group; group == "argoproj.io" || group == "kustomize.toolkit.fluxcd.io" {
			c.note(o, "is of a kind that is not converted")
		}
		return nil
	}
	if problems := slices.Concat(conv.problems, *o.spec.problems); len(problems) > 0 {
		return fmt.Errorf("%s: %s", c.where(o), strings.Join(problems, "; "))
	}
	if conv.skipReason != "" {
		c.note(o, "is not converted: "+conv.skipReason)
		c.result.Skipped++
		return nil
	}
	if slices.ContainsFunc(c.result.GitSyncs, func(other *api.GitSync) bool { return other.Unit() == conv.Unit() }) {
		return fmt.Errorf("%s: an earlier object also becomes GitSync %s; rename one", c.where(o), conv.Unit())
	}
	conv.finish(o)
	for _, note := range conv.notes {
		c.note(o, note)
	}
	c.result.GitSyncs = append(c.result.GitSyncs, conv.GitSync)
	return nil
}

func (c *converter) where(o *object) string {
	return fmt.Sprintf("%s:%d: %s", c.file, o.line, plan.RefOf(o.Unstructured))
}

func (c *converter) note(o *object, text string) {
	c.result.Notes = append(c.result.Notes, c.where(o)+": "+text)
}
