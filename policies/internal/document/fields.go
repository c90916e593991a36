// Package document turns Go values into what Rego reads as input, and Go types
// into the JSON Schema of that input. Both go by the same list of fields, so
// they cannot disagree.
package document

import (
	"reflect"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
)

type field struct {
	name  string
	key   *ast.Term
	index []int
	typ   reflect.Type
	// optional fields are left out when they are zero.
	optional bool
}

var fieldCache sync.Map // reflect.Type -> []field

// fieldsOf lists a struct's JSON fields, with those of the structs it embeds.
func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" && name != "-" {
			fields = append(fields, field{name, ast.StringTerm(name), f.Index, f.Type, strings.HasPrefix(options, "omit")})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}
