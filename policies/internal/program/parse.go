package program

import (
	"fmt"
	"path"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/tester"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"
	"github.com/open-policy-agent/opa/v1/types"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

const parseConfigFileName = "parse_config_file"

// parseConfig is conftest's parse_config(format, text), with which its users write the input of their tests.
var parseConfig = overStrings("parse_config", 2, func(_ *ast.Location, args []string) (*ast.Term, error) {
	if format := args[0]; format != "yaml" && format != "json" {
		return nil, fmt.Errorf("the format is %q; only yaml and json are supported", format)
	}
	return parse([]byte(args[1]))
})

// parseConfigFile is conftest's parse_config_file(path), whose path is relative to the caller's file.
func parseConfigFile(read func(name string) ([]byte, error)) *tester.Builtin {
	return overStrings(parseConfigFileName, 1, func(caller *ast.Location, args []string) (*ast.Term, error) {
		content, err := read(path.Join(path.Dir(caller.File), args[0]))
		if err != nil {
			return nil, err
		}
		return parse(content)
	})
}

// parse gives null for no document, and an array for several.
func parse(text []byte) (*ast.Term, error) {
	documents, err := decode.Documents(text)
	if err != nil {
		return nil, err
	}
	terms := make([]*ast.Term, len(documents))
	for i, document := range documents {
		value, err := ast.InterfaceToValue(document.Value)
		if err != nil {
			return nil, err
		}
		terms[i] = ast.NewTerm(value)
	}
	switch len(terms) {
	case 0:
		return ast.NullTerm(), nil
	case 1:
		return terms[0], nil
	default:
		return ast.ArrayTerm(terms...), nil
	}
}

// overStrings declares a function whose arguments are all strings.
func overStrings(name string, arity int, call func(caller *ast.Location, args []string) (*ast.Term, error)) *tester.Builtin {
	signature := types.NewFunction(slices.Repeat([]types.Type{types.S}, arity), types.A)
	return &tester.Builtin{
		Decl: &ast.Builtin{Name: name, Decl: signature},
		Func: rego.FunctionDyn(&rego.Function{Name: name, Decl: signature}, func(at rego.BuiltinContext, terms []*ast.Term) (*ast.Term, error) {
			args := make([]string, arity)
			for i := range args {
				text, err := builtins.StringOperand(terms[i].Value, i+1)
				if err != nil {
					return nil, err
				}
				args[i] = string(text)
			}
			return call(at.Location, args)
		}),
	}
}
