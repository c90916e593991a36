package program

import (
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Package is one Rego package, over all its files.
type Package struct {
	Name string
	// Place is the FILE:LINE of its first declaration.
	Place string
	// Metadata is its METADATA comment, and empty if it has none.
	Metadata *ast.Annotations

	program *Program
	path    ast.Ref
	rules   map[string][]*ast.Rule
}

// Packages lists the packages that have rules, by name.
func (p *Program) Packages() []*Package {
	byName := map[string]*Package{}
	for _, file := range slices.Sorted(maps.Keys(p.compiler.Modules)) {
		module := p.compiler.Modules[file]
		if len(module.Rules) == 0 {
			continue
		}
		name := PackageName(module)
		if byName[name] == nil {
			byName[name] = p.newPackage(name, module.Package)
		}
		for _, rule := range module.Rules {
			head := rule.Head.Ref()[0].String()
			byName[name].rules[head] = append(byName[name].rules[head], rule)
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *Package) int { return strings.Compare(a.Name, b.Name) })
}

func (p *Program) newPackage(name string, declaration *ast.Package) *Package {
	metadata := p.compiler.GetAnnotationSet().GetPackageScope(declaration)
	if metadata == nil {
		metadata = &ast.Annotations{}
	}
	return &Package{
		Name: name, Place: Place(declaration.Location), Metadata: metadata,
		program: p, path: declaration.Path, rules: map[string][]*ast.Rule{},
	}
}

// Rules returns the sorted names of the package's rules that are wanted.
func (p *Package) Rules(wanted func(name string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.rules)), func(name string) bool { return !wanted(name) })
}

// PlaceOf gives the FILE:LINE of a rule's first definition.
func (p *Package) PlaceOf(rule string) string {
	if definitions := p.rules[rule]; len(definitions) > 0 {
		return Place(definitions[0].Location)
	}
	return p.Place
}

// IsFunction reports whether a rule takes arguments.
func (p *Package) IsFunction(rule string) bool { return len(p.rules[rule][0].Head.Args) > 0 }

// IsSet reports whether a rule is written as `rule contains ...`.
func (p *Package) IsSet(rule string) bool { return p.rules[rule][0].Head.RuleKind() == ast.MultiValue }

// Within reports whether a package name is root, or lies below it.
func Within(name, root string) bool { return name == root || strings.HasPrefix(name, root+".") }
