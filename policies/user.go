package policies

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/policies/internal/program"
)

func (s *Set) addUsers(ctx context.Context, user *userFiles) error {
	if len(user.modules) == 0 {
		return nil
	}
	source, err := user.source()
	if err != nil {
		return err
	}
	source.KeepPrints = s.options.Explain != nil
	compiled, err := program.Compile(ctx, source)
	if err != nil {
		return err
	}
	packages := compiled.Packages()
	var queries []*program.Query
	var faults []error
	for _, pkg := range packages {
		added, err := s.addPackage(ctx, pkg)
		queries, faults = append(queries, added...), append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	if len(queries) == 0 {
		return fmt.Errorf("the Rego in %s holds no policy: %s", s.options.Policies[0].Name, whatIsEvaluated)
	}
	return s.findIdle(packages, queries)
}

const whatIsEvaluated = "a gate is a package under " + gateRoot + " with a rule named deny, hold, wait, warn or order, " +
	"a conftest policy is package " + conftestPackage + ", " +
	"and a package under " + assessorRoot + " or " + disruptorRoot + " has rules named kinds and result"

// addPackage returns the queries by which pkg is evaluated; a library has none.
func (s *Set) addPackage(ctx context.Context, pkg *program.Package) ([]*program.Query, error) {
	switch {
	case program.Within(pkg.Name, gateRoot):
		return s.addGate(ctx, pkg)
	case program.Within(pkg.Name, assessorRoot):
		return s.addAssessor(ctx, pkg)
	case program.Within(pkg.Name, disruptorRoot):
		return s.addDisruptor(ctx, pkg)
	case pkg.Name == conftestPackage:
		return s.addConftest(ctx, pkg)
	default:
		return nil, nil
	}
}

// findIdle catches a misspelt package or rule name, which would otherwise let everything pass.
func (s *Set) findIdle(packages []*program.Package, queries []*program.Query) error {
	for _, pkg := range packages {
		if slices.ContainsFunc(queries, func(q *program.Query) bool { return q.Reads.Package(pkg.Name) }) {
			continue
		}
		hasVerdicts := len(pkg.Rules(func(rule string) bool { return isVerdict(rule) && !pkg.IsFunction(rule) })) > 0
		switch {
		case hasVerdicts && program.Within(pkg.Name, ourRoot):
			return fmt.Errorf("%s: package %s would never be evaluated: %s", pkg.Place, pkg.Name, whatIsEvaluated)
		case hasVerdicts, isUnderPolicyRoot(pkg):
			s.idle = append(s.idle, pkg)
		}
	}
	return nil
}

func isVerdict(rule string) bool {
	return isLevel(rule) || conftestRule.MatchString(rule) || rule == orderRule || rule == resultRule
}

func isUnderPolicyRoot(pkg *program.Package) bool {
	return program.Within(pkg.Name, gateRoot) || program.Within(pkg.Name, assessorRoot) || program.Within(pkg.Name, disruptorRoot)
}

func idleWarning(pkg *program.Package) plan.Finding {
	return plan.Finding{
		Policy: policyName(pkg), Level: plan.Warn,
		Message: fmt.Sprintf("%s is loaded but never evaluated: %s", pkg.Place, whatIsEvaluated),
	}
}
