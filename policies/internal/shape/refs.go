package shape

import (
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

// Refs reads the results that name objects.
type Refs struct {
	input *plan.Input
	// known has the plan's objects by kind and name, once they are needed.
	known map[plan.Ref][]plan.Ref
}

// NewRefs reads the results of rules over input.
func NewRefs(input *plan.Input) *Refs { return &Refs{input: input} }

// RefOf returns the identity of a manifest.
func RefOf(object plan.Manifest) plan.Ref {
	return plan.RefOf(&unstructured.Unstructured{Object: object})
}

// Finding reads a string, or {"msg": ..., "object": REF}.
func (r *Refs) Finding(member *ast.Term) (message string, object plan.Ref, err error) {
	if message, err = Message(member); err != nil {
		return "", object, err
	}
	if named := member.Get(ast.InternedTerm("object")); named != nil {
		object, err = r.ref(named)
	}
	return message, object, err
}

// Edge reads {"before": REF, "after": REF}.
func (r *Refs) Edge(member *ast.Term) (edge plan.Edge, err error) {
	object, isObject := member.Value.(ast.Object)
	before, after := ast.InternedTerm("before"), ast.InternedTerm("after")
	if !isObject || object.Get(before) == nil || object.Get(after) == nil {
		return edge, fmt.Errorf(`a member must be {"before": REF, "after": REF}, not %s`, Show(member.Value))
	}
	if edge.Before, err = r.ref(object.Get(before)); err == nil {
		edge.After, err = r.ref(object.Get(after))
	}
	return edge, err
}

// ref fills in the group or namespace that a REF leaves out, from the plan's objects. Without them the REF would
// match no object.
func (r *Refs) ref(term *ast.Term) (plan.Ref, error) {
	ref, given, valid := readRef(term.Value)
	if !valid {
		return ref, fmt.Errorf(`an object is named as {"group", "kind", "namespace", "name"}, which lib.ref(manifest) gives, not as %s`, Show(term.Value))
	}
	if given["group"] && given["namespace"] {
		return ref, nil
	}
	matches := slices.DeleteFunc(slices.Clone(r.named(ref)), func(other plan.Ref) bool {
		return given["group"] && other.Group != ref.Group || given["namespace"] && other.Namespace != ref.Namespace
	})
	switch len(matches) {
	case 0:
		return ref, nil
	case 1:
		return matches[0], nil
	default:
		return ref, fmt.Errorf("%s fits both %s and %s; give its group and namespace", Show(term.Value), matches[0], matches[1])
	}
}

func readRef(value ast.Value) (ref plan.Ref, given map[string]bool, valid bool) {
	object, isObject := value.(ast.Object)
	if !isObject {
		return ref, nil, false
	}
	given = map[string]bool{}
	for key, field := range map[string]*string{"group": &ref.Group, "kind": &ref.Kind, "namespace": &ref.Namespace, "name": &ref.Name} {
		if term := object.Get(ast.InternedTerm(key)); term != nil {
			if text, ok := term.Value.(ast.String); ok {
				*field, given[key] = string(text), true
			}
		}
	}
	return ref, given, len(given) == object.Len() && ref.Kind != "" && given["name"]
}

func (r *Refs) named(ref plan.Ref) []plan.Ref {
	if r.known == nil {
		r.known = map[plan.Ref][]plan.Ref{}
		seen := map[plan.Ref]bool{}
		add := func(ref plan.Ref) {
			if key := (plan.Ref{Kind: ref.Kind, Name: ref.Name}); !seen[ref] {
				seen[ref], r.known[key] = true, append(r.known[key], ref)
			}
		}
		for _, object := range r.input.Objects {
			add(RefOf(object))
		}
		for _, change := range r.input.Changes {
			add(change.Object)
		}
	}
	return r.known[plan.Ref{Kind: ref.Kind, Name: ref.Name}]
}
