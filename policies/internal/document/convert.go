package document

import (
	"reflect"
	"sync"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/gitopsctl/gitopsctl/engine/plan"
)

var (
	manifestType = reflect.TypeFor[plan.Manifest]()
	timeType     = reflect.TypeFor[time.Time]()
)

// Converter makes Rego values. It converts each manifest once, however many
// inputs hold it. The zero Converter is ready to use.
type Converter struct {
	manifests sync.Map // the map's address -> *ast.Term
}

// Convert gives what encoding/json would, except that a nil list or map is
// empty: a rule that counts it must not fail. Only a nil manifest is null.
func (c *Converter) Convert(value any) (ast.Value, error) {
	term, err := c.term(reflect.ValueOf(value))
	if err != nil {
		return nil, err
	}
	return term.Value, nil
}

// Fields converts the wanted fields of a struct, and leaves out the others.
func (c *Converter) Fields(value any, wanted func(name string) bool) (ast.Object, error) {
	term, err := c.structTerm(reflect.ValueOf(value), wanted)
	if err != nil {
		return nil, err
	}
	return term.Value.(ast.Object), nil
}

func (c *Converter) term(v reflect.Value) (*ast.Term, error) {
	switch {
	case v.Type() == manifestType:
		return c.manifestTerm(v)
	case v.Type() == timeType:
		return ast.StringTerm(v.Interface().(time.Time).UTC().Format(time.RFC3339Nano)), nil
	case v.Kind() == reflect.String:
		return ast.StringTerm(v.String()), nil
	case v.Kind() == reflect.Struct:
		return c.structTerm(v, func(string) bool { return true })
	case v.Kind() == reflect.Slice:
		return c.listTerm(v)
	default:
		value, err := ast.InterfaceToValue(v.Interface())
		return ast.NewTerm(value), err
	}
}

func (c *Converter) manifestTerm(v reflect.Value) (*ast.Term, error) {
	if v.IsNil() {
		return ast.NullTerm(), nil
	}
	// As a key, the pointer keeps the map alive, so its address is never reused.
	identity := v.UnsafePointer()
	if term, ok := c.manifests.Load(identity); ok {
		return term.(*ast.Term), nil
	}
	value, err := ast.InterfaceToValue(map[string]any(v.Interface().(plan.Manifest)))
	if err != nil {
		return nil, err
	}
	term := ast.NewTerm(value)
	c.manifests.Store(identity, term)
	return term, nil
}

func (c *Converter) structTerm(v reflect.Value, wanted func(string) bool) (*ast.Term, error) {
	fields := fieldsOf(v.Type())
	items := make([][2]*ast.Term, 0, len(fields))
	for _, f := range fields {
		value := v.FieldByIndex(f.index)
		if !wanted(f.name) || f.optional && value.IsZero() {
			continue
		}
		term, err := c.term(value)
		if err != nil {
			return nil, err
		}
		items = append(items, ast.Item(f.key, term))
	}
	return ast.ObjectTerm(items...), nil
}

func (c *Converter) listTerm(v reflect.Value) (*ast.Term, error) {
	items := make([]*ast.Term, v.Len())
	for i := range items {
		var err error
		if items[i], err = c.term(v.Index(i)); err != nil {
			return nil, err
		}
	}
	return ast.ArrayTerm(items...), nil
}
