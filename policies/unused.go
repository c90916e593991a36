package policies

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/policies/internal/program"
	"github.com/gitopsctl/gitopsctl/policies/internal/settings"
)

// verdictRule matches what a gate or a conftest policy would call a rule that gives findings or edges.
var verdictRule = regexp.MustCompile(`^(deny|violation|hold|wait|warn|order)(_|$)`)

// findUnused catches a misspelt package or rule name, which would otherwise let everything pass.
func (s *Set) findUnused(packages []*program.Package, queries []*program.Query) error {
	for _, pkg := range packages {
		if slices.ContainsFunc(queries, func(q *program.Query) bool { return q.Reads.Package(pkg.Name) }) {
			s.findUnusedRules(pkg, queries)
			continue
		}
		hasVerdicts := len(pkg.Rules(func(rule string) bool { return isVerdict(rule) && !pkg.IsFunction(rule) })) > 0
		switch {
		case hasVerdicts && program.Within(pkg.Name, ourRoot):
			return fmt.Errorf("%s: package %s would never be evaluated: %s", pkg.Place, pkg.Name, whatIsEvaluated)
		case hasVerdicts, isUnderPolicyRoot(pkg):
			s.warn(pkg, pkg.Place+" is loaded but never evaluated: "+whatIsEvaluated)
		}
	}
	return nil
}

// findUnusedRules warns of rules that are never evaluated: conftest's names, such as deny_root, in a gate, and a
// gate's names in package main.
func (s *Set) findUnusedRules(pkg *program.Package, queries []*program.Query) {
	if !slices.ContainsFunc(queries, func(q *program.Query) bool { return q.Package == pkg }) {
		return
	}
	for _, rule := range pkg.Rules(verdictRule.MatchString) {
		evaluates := func(q *program.Query) bool {
			return q.Package == pkg && slices.Contains(q.Rules, rule) || q.Reads.Uses(pkg, rule)
		}
		if pkg.IsSet(rule) && !slices.ContainsFunc(queries, evaluates) {
			s.warn(pkg, fmt.Sprintf("%s: the rule %s is never evaluated: %s", pkg.PlaceOf(rule), rule, whatIsEvaluated))
		}
	}
}

// findUndefinedData warns of a data file or a library that was left out. Rego reports no error for that: the rules
// that need it just never fire.
func (s *Set) findUndefinedData(queries []*program.Query, data map[string]any) {
	reported := map[string]bool{}
	for _, query := range queries {
		for _, read := range query.Reads.Data() {
			name := "data." + strings.Join(read.Path, ".")
			// Below a key that is there, a policy may well be looking for something optional.
			_, defined := data[read.Path[0]]
			defined = defined && !program.Within(name, "data."+builtinRoot)
			supplied := program.Within(name, "data."+settingsRoot) || query.Package.Name == conftestPackage && read.Path[0] == "conftest"
			if !defined && !supplied && !reported[name] {
				reported[name] = true
				s.warn(query.Package, fmt.Sprintf("%s reads %s, which no data file or rule defines; check its spelling, "+
					"or add the data or the library that has it", read.Place, name))
			}
		}
	}
}

func isVerdict(rule string) bool {
	return isLevel(rule) || conftestRule.MatchString(rule) || rule == orderRule || rule == resultRule
}

func isUnderPolicyRoot(pkg *program.Package) bool {
	return program.Within(pkg.Name, gateRoot) || program.Within(pkg.Name, assessorRoot) || program.Within(pkg.Name, disruptorRoot)
}

func (s *Set) warn(pkg *program.Package, message string) {
	if name := policyName(pkg); s.settings.Levels[name] != settings.Off {
		s.warnings = append(s.warnings, plan.Finding{Policy: name, Level: plan.Warn, Message: message})
	}
}
