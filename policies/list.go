package policies

import (
	"slices"
	"strings"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/policies/internal/program"
	"github.com/gitopsctl/gitopsctl/policies/internal/settings"
)

// Policy describes one package of a Set. None of its lists is nil.
type Policy struct {
	// Name is what findings and settings call it.
	Name string `json:"name"`
	// Type is gate, conftest, assessor or disruptor.
	Type string `json:"type"`
	// Effects are a gate's levels under the settings, with "order" if it gives
	// edges, or just "off". For the other types they are the kinds covered.
	Effects []string `json:"effects"`
	// Exceptions are the reasons of the exceptions to it.
	Exceptions  []string `json:"exceptions"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	// Origin is FILE:LINE.
	Origin string `json:"origin"`
}

// List describes the policies in force, the built-in ones first.
func (s *Set) List() []Policy { return slices.Clone(s.listed) }

func describe(pkg *program.Package, policyType string, effects []string) Policy {
	return Policy{
		Name: policyName(pkg), Type: policyType, Effects: effects, Exceptions: []string{},
		Title: pkg.Metadata.Title, Description: strings.TrimSpace(pkg.Metadata.Description), Origin: pkg.Place,
	}
}

func (s *Set) describeGate(g *gate) Policy {
	policy := describe(g.pkg, "gate", s.effects(g))
	if g.isConftest() {
		policy.Type = "conftest"
	}
	for _, exception := range s.settings.Exceptions {
		if exception.Policy == g.name {
			policy.Exceptions = append(policy.Exceptions, exception.Reason)
		}
	}
	return policy
}

func (s *Set) effects(g *gate) []string {
	if s.isOff(g) {
		return []string{string(settings.Off)}
	}
	var effects []string
	for _, level := range levels {
		if slices.ContainsFunc(g.levels, func(own plan.Level) bool { return plan.Level(s.settings.LevelOf(g.name, own, g.levels)) == level }) {
			effects = append(effects, string(level))
		}
	}
	if g.order != nil {
		effects = append(effects, orderRule)
	}
	return effects
}
