package policies

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitopsctl/gitopsctl/policies/internal/document"
	"github.com/gitopsctl/gitopsctl/policies/internal/program"
	"github.com/gitopsctl/gitopsctl/policies/internal/shape"
)

const (
	kindsRule  = "kinds"
	resultRule = "result"
)

// kindRule is what assessors and disruptors have in common: a package that says
// which kinds it knows, and gives a result for one object of such a kind.
type kindRule struct {
	set   *Set
	kinds []kindPattern
	query *program.Query
}

// kindPattern with the kind "*" is a whole group.
type kindPattern struct {
	Group *string `json:"group"`
	Kind  string  `json:"kind"`
}

// newKindRule returns nil for a package with neither rule, which is a library.
func (s *Set) newKindRule(ctx context.Context, pkg *program.Package, policyType string) (*kindRule, error) {
	switch rules := pkg.Rules(func(name string) bool { return name == kindsRule || name == resultRule }); len(rules) {
	case 0:
		return nil, nil
	case 1:
		return nil, fmt.Errorf("%s: package %s needs both a %s rule and a %s rule, and has only %s", pkg.Place, pkg.Name, kindsRule, resultRule, rules[0])
	}
	kinds, err := s.readKinds(ctx, pkg)
	if err != nil {
		return nil, err
	}
	query, err := pkg.Query(ctx, []string{resultRule}, program.QueryOptions{Explain: s.options.Explain})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, kind := range kinds {
		names = append(names, schema.GroupKind{Group: *kind.Group, Kind: kind.Kind}.String())
	}
	s.listed = append(s.listed, describe(pkg, policyType, names))
	return &kindRule{set: s, kinds: kinds, query: query}, nil
}

func (s *Set) readKinds(ctx context.Context, pkg *program.Package) ([]kindPattern, error) {
	query, err := pkg.Query(ctx, []string{kindsRule}, program.QueryOptions{})
	if err != nil {
		return nil, err
	}
	var kinds []kindPattern
	if err := s.evalInto(ctx, query, struct{}{}, time.Time{}, &kinds); err != nil {
		return nil, fmt.Errorf("policy %s: %w", policyName(pkg), err)
	}
	incomplete := func(kind kindPattern) bool { return kind.Group == nil || kind.Kind == "" }
	if len(kinds) == 0 || slices.ContainsFunc(kinds, incomplete) || query.Reads.Input() {
		return nil, fmt.Errorf(`%s: kinds must be a fixed list such as [{"group": "example.com", "kind": "Widget"}]; the core group is ""`, pkg.PlaceOf(kindsRule))
	}
	return kinds, nil
}

// evalInto decodes the value of a query's one rule, and leaves into as it is if there is none.
func (s *Set) evalInto(ctx context.Context, query *program.Query, input any, now time.Time, into any) error {
	value, err := new(document.Converter).Convert(input)
	if err != nil {
		return err
	}
	ctx, cancel := s.limit(ctx, 0)
	defer cancel()
	result, err := query.Eval(ctx, value, now)
	if err != nil {
		return err
	}
	for rule, value := range result.Values {
		if err := shape.Decode(value, into); err != nil {
			return wrongShape(query.Package, rule, err)
		}
	}
	return nil
}

// Name is the package's, without "gitopsctl.".
func (k *kindRule) Name() string { return policyName(k.query.Package) }

func (k *kindRule) covers(kind schema.GroupKind) bool {
	return slices.ContainsFunc(k.kinds, func(pattern kindPattern) bool {
		return *pattern.Group == kind.Group && (pattern.Kind == "*" || pattern.Kind == kind.Kind)
	})
}
