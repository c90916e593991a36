package policies

import (
	"bytes"
	"encoding/json"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/policies/internal/document"
)

// InputJSON returns input exactly as a gate's Rego sees it.
func InputJSON(input *plan.Input) (json.RawMessage, error) {
	value, err := new(document.Converter).Convert(*input)
	if err != nil {
		return nil, err
	}
	plain, err := ast.JSON(value)
	if err != nil {
		return nil, err
	}
	return marshal(plain)
}

// InputSchema returns the JSON Schema that gates are checked against.
func InputSchema() (json.RawMessage, error) { return marshal(document.Schema[plan.Input]()) }

// marshal leaves <, > and & as they are, since people read the result.
func marshal(value any) (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.Bytes(), err
}
