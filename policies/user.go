package policies

import (
	"context"
	"errors"
	"fmt"

	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/policies/internal/program"
)

var errNoPolicy = errors.New("holds no policy")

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
	var errs []error
	for _, pkg := range packages {
		added, err := s.addPackage(ctx, pkg)
		queries, errs = append(queries, added...), append(errs, err)
	}
	if err := errlist.Join(errs...); err != nil {
		return err
	}
	if err := s.findUnused(packages, queries); err != nil {
		return err
	}
	if len(queries) == 0 {
		return fmt.Errorf("the Rego in %s %w: %s", s.options.Policies[0].Name, errNoPolicy, whatIsEvaluated)
	}
	s.findUndefinedData(queries, user.data)
	return nil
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
