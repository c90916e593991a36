package policies

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/policies/internal/program"
	"github.com/gitopsctl/gitopsctl/policies/internal/shape"
)

// conftestRule matches deny, violation and warn, each with an optional suffix,
// by which the rule named exception refers to it.
var conftestRule = regexp.MustCompile(`^(deny|violation|warn)(?:_([a-zA-Z0-9_]+))?$`)

const exceptionRule = "exception"

func readConftestRule(rule string) (level plan.Level, suffix string) {
	parts := conftestRule.FindStringSubmatch(rule)
	if parts[1] == "warn" {
		return plan.Warn, parts[2]
	}
	return plan.Deny, parts[2]
}

func (s *Set) addConftest(ctx context.Context, pkg *program.Package) (_ []*program.Query, err error) {
	// A function such as deny_message(x) is only a helper.
	rules := pkg.Rules(func(name string) bool { return conftestRule.MatchString(name) && !pkg.IsFunction(name) })
	if len(rules) == 0 {
		return nil, nil
	}
	g := &gate{name: conftestPackage, pkg: pkg}
	for _, rule := range rules {
		level, _ := readConftestRule(rule)
		g.levels = append(g.levels, level)
	}
	rules = append(rules, pkg.Rules(func(name string) bool { return name == exceptionRule && !pkg.IsFunction(name) })...)
	g.check, err = pkg.Query(ctx, rules, program.QueryOptions{
		Explain: s.options.Explain, IgnoreFunctionErrors: s.settings.Conftest.IgnoreFunctionErrors, Mount: "data.conftest.file",
	})
	if err != nil {
		return nil, err
	}
	return s.keep(g), nil
}

// checkEachObject gives a conftest policy each desired object in turn as its input.
func (e *evaluation) checkEachObject(ctx context.Context, g *gate) ([]plan.Finding, error) {
	for _, read := range g.check.Reads.Data() {
		if read.Path[0] == "conftest" && len(e.input.Origins) != len(e.input.Objects) {
			return nil, fmt.Errorf("%s reads data.conftest, but the objects' files are not known", read.Place)
		}
	}
	ctx, cancel := e.limit(ctx)
	defer cancel()
	var findings []plan.Finding
	for i, object := range e.input.Objects {
		found, err := e.checkObject(ctx, g, object, e.fileOf(i))
		if fault, ok := errors.AsType[*topdown.Error](err); ok && (fault.Code == topdown.BuiltinErr || fault.Code == topdown.TypeErr) {
			err = fmt.Errorf("%w; to pass over such errors as conftest does, set %s.conftest.ignoreFunctionErrors", err, settingsRoot)
		}
		if err != nil {
			return nil, fmt.Errorf("on %s: %w", shape.RefOf(object), err)
		}
		findings = append(findings, found...)
	}
	return findings, nil
}

var lineSuffix = regexp.MustCompile(`:\d+$`)

// fileOf gives data.conftest.file for one of the objects.
func (e *evaluation) fileOf(object int) *ast.Term {
	var file string
	if object < len(e.input.Origins) {
		file = lineSuffix.ReplaceAllString(e.input.Origins[object], "")
	}
	return ast.ObjectTerm(
		ast.Item(ast.InternedTerm("name"), ast.StringTerm(path.Base(file))),
		ast.Item(ast.InternedTerm("dir"), ast.StringTerm(path.Dir(file))))
}

func (e *evaluation) checkObject(ctx context.Context, g *gate, object plan.Manifest, file *ast.Term) ([]plan.Finding, error) {
	input, err := e.converter.Convert(object)
	if err != nil {
		return nil, err
	}
	result, err := g.check.Eval(ctx, ast.NewArray(ast.NewTerm(input), file), e.input.Now)
	if err != nil {
		return nil, err
	}
	excepted, err := exceptedRules(g.pkg, result)
	if err != nil {
		return nil, err
	}
	var findings []plan.Finding
	for _, rule := range g.check.Rules {
		if rule == exceptionRule || isHelper(g, rule, result) {
			continue
		}
		err := eachMember(g.pkg, result, rule, func(member *ast.Term) error {
			level, suffix := readConftestRule(rule)
			message, err := shape.Message(member)
			finding := plan.Finding{Policy: g.name, Level: level, Object: shape.RefOf(object), Message: message, Rule: result.Origin(rule, member)}
			if slices.Contains(excepted, suffix) {
				finding.Level, finding.Exception = plan.Warn, "the policy's own exception rule"
			}
			findings = append(findings, finding)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return findings, nil
}

// isHelper recognises a value such as warn_threshold, which only other rules read. If no rule reads such a value,
// it was meant as a finding, and is reported as having the wrong shape.
func isHelper(g *gate, rule string, result *program.Result) bool {
	switch result.Values[rule].(type) {
	case nil, ast.Set, *ast.Array:
		return false
	default:
		_, suffix := readConftestRule(rule)
		return suffix != "" && g.check.Reads.Uses(g.pkg, rule)
	}
}

// exceptedRules returns the suffixes of the rules that do not count for this object.
func exceptedRules(pkg *program.Package, result *program.Result) ([]string, error) {
	var all []string
	err := eachMember(pkg, result, exceptionRule, func(member *ast.Term) error {
		var suffixes []string
		err := shape.Decode(member.Value, &suffixes)
		all = append(all, suffixes...)
		return err
	})
	return all, err
}
