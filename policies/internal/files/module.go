package files

import (
	"errors"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/gitopsctl/gitopsctl/internal/decode"
)

// Module parses a Rego file in the current syntax, or else in that of OPA 0.x.
func (f File) Module() (*ast.Module, error) {
	text, err := decode.Text(f.Content)
	if err != nil {
		return nil, decode.InFile(f.Name, err)
	}
	parse := func(version ast.RegoVersion, newKeywords bool) (*ast.Module, error) {
		return ast.ParseModuleWithOpts(f.Name, string(text), ast.ParserOptions{
			RegoVersion: version, AllFutureKeywords: newKeywords, ProcessAnnotation: true,
		})
	}

	module, currentErr := parse(ast.RegoV1, false)
	if currentErr == nil {
		// Retired functions, such as re_match, get past the parser.
		faults := ast.CheckRegoV1(module)
		if len(faults) == 0 {
			return module, nil
		}
		currentErr = faults
	}
	module, olderErr := parse(ast.RegoV0, true)
	if olderErr == nil {
		return module, nil
	}
	// Old policies may use today's keywords as names.
	if module, err := parse(ast.RegoV0, false); err == nil && !slices.ContainsFunc(module.Rules, isStrayIf) {
		return module, nil
	}
	if looksOlder(currentErr) {
		return nil, olderErr
	}
	return nil, currentErr
}

// isStrayIf spots `x := 1 if {...}` misread as two rules, the first without its condition.
func isStrayIf(rule *ast.Rule) bool { return rule.Head.Name == "if" }

func looksOlder(err error) bool {
	faults, _ := errors.AsType[ast.Errors](err)
	return slices.ContainsFunc(faults, func(fault *ast.Error) bool {
		return strings.Contains(fault.Message, "keyword is required")
	})
}
