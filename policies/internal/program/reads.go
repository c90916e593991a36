package program

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Reads is what some rules, and the rules that they use, can depend on. When in doubt it includes more.
type Reads struct {
	// paths are below input. The empty path is the whole of it.
	paths    [][]string
	clock    bool
	packages map[string]bool
	// used are the rules that some other rule refers to.
	used map[*ast.Rule]bool
	data []DataRead
}

// DataRead is a reference to a part of data that no rule gives.
type DataRead struct {
	// Path is below data, as far as it is constant.
	Path []string
	// Place is the FILE:LINE of the rule that has the reference.
	Place string
}

// Data lists what the rules expect from data files.
func (r *Reads) Data() []DataRead { return r.data }

// Uses reports whether the rules, or any that they lead to, refer to a rule of pkg.
func (r *Reads) Uses(pkg *Package, rule string) bool {
	return slices.ContainsFunc(pkg.rules[rule], func(definition *ast.Rule) bool { return r.used[definition] })
}

// Input reports whether the rules can read the field of input at path, or any part of it.
func (r *Reads) Input(path ...string) bool {
	return slices.ContainsFunc(r.paths, func(read []string) bool {
		shared := min(len(read), len(path))
		return slices.Equal(read[:shared], path[:shared])
	})
}

// Only reports whether the result depends on nothing but data and one field of input.
func (r *Reads) Only(field string) bool {
	return !r.clock && !slices.ContainsFunc(r.paths, func(read []string) bool { return len(read) == 0 || read[0] != field })
}

// Clock reports whether the rules can ask for the time.
func (r *Reads) Clock() bool { return r.clock }

// Package reports whether the rules can use a rule of the named package.
func (r *Reads) Package(name string) bool { return r.packages[name] }

func (p *Package) reads(rules []string) *Reads {
	reads := &Reads{packages: map[string]bool{}, used: map[*ast.Rule]bool{}}
	seen := map[*ast.Rule]bool{}
	var visit func(rule *ast.Rule)
	visit = func(rule *ast.Rule) {
		if rule == nil || seen[rule] {
			return
		}
		seen[rule] = true
		reads.packages[PackageName(rule.Module)] = true
		reads.scan(rule)
		reads.data = append(reads.data, p.program.dataReads(rule)...)
		visit(rule.Else)
		for dependency := range p.program.compiler.Graph.Dependencies(rule) {
			reads.used[dependency.(*ast.Rule)] = true
			visit(dependency.(*ast.Rule))
		}
	}
	for _, name := range rules {
		for _, rule := range p.rules[name] {
			visit(rule)
		}
	}
	return reads
}

func (r *Reads) scan(node any) {
	ast.NewGenericVisitor(func(node any) (skipChildren bool) {
		switch node := node.(type) {
		case ast.Var:
			if node.Equal(ast.InputRootDocument.Value) {
				r.paths = append(r.paths, nil)
			}
		case ast.Ref:
			r.clock = r.clock || node.Equal(ast.NowNanos.Ref())
			if node.HasPrefix(ast.InputRootRef) {
				r.paths = append(r.paths, constantKeys(node[1:]))
				for _, key := range node[1:] {
					r.scan(key)
				}
				return true
			}
		}
		return false
	}).Walk(node)
}

func (p *Program) dataReads(rule *ast.Rule) (reads []DataRead) {
	ast.WalkRefs(rule, func(ref ast.Ref) bool {
		if ref.HasPrefix(ast.DefaultRootRef) && len(p.compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{})) == 0 {
			if path := constantKeys(ref[1:]); len(path) > 0 {
				reads = append(reads, DataRead{path, Place(rule.Location)})
			}
		}
		return false
	})
	return reads
}

func constantKeys(ref ast.Ref) []string {
	var keys []string
	for _, term := range ref {
		key, constant := term.Value.(ast.String)
		if !constant {
			break
		}
		keys = append(keys, string(key))
	}
	return keys
}
