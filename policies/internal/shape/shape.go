// Package shape reads what Rego rules return. A value of the wrong shape is an
// error, never skipped.
package shape

import (
	"encoding/json"
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"
	strictjson "sigs.k8s.io/json"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
)

// Show gives the start of a value, for a message.
func Show(value ast.Value) string {
	const limit = 120
	text := []rune(value.String())
	if len(text) > limit {
		return string(text[:limit]) + "..."
	}
	return string(text)
}

// Decode fills a Go value, and refuses keys that it has no field for.
func Decode(value ast.Value, into any) error {
	plain, err := ast.JSON(value)
	if err != nil {
		return err
	}
	text, err := json.Marshal(plain)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(text, into, strictjson.DisallowUnknownFields)
	if err != nil || plain == nil {
		return fmt.Errorf("%s has a value of the wrong type", Show(value))
	}
	return errlist.Join(unknown...)
}

// Message reads a string, or the "msg" of an object.
func Message(member *ast.Term) (string, error) {
	text := member
	if object, ok := member.Value.(ast.Object); ok {
		text = object.Get(ast.InternedTerm("msg"))
	}
	if text != nil {
		if message, ok := text.Value.(ast.String); ok {
			return string(message), nil
		}
	}
	return "", fmt.Errorf(`a member must be a string, or an object with a string as its "msg", not %s`, Show(member.Value))
}
