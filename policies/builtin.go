package policies

import (
	"context"
	"embed"
	"io/fs"
	"slices"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/gitopsctl/gitopsctl/policies/internal/files"
	"github.com/gitopsctl/gitopsctl/policies/internal/program"
)

//go:embed builtin
var builtinFiles embed.FS

const (
	builtinFolder = "builtin"
	libraryFolder = "builtin/lib"
)

// builtinProgram is compiled apart from users' policies, which therefore cannot alter it.
var builtinProgram = sync.OnceValues(compileBuiltins)

func compileBuiltins() (*program.Program, error) {
	modules, err := builtinModules(builtinFolder)
	if err != nil {
		return nil, err
	}
	return program.Compile(context.Background(), program.Source{Modules: modules})
}

func builtinModules(folder string) (map[string]*ast.Module, error) {
	tree, err := fs.Sub(builtinFiles, folder)
	if err != nil {
		return nil, err
	}
	// The prefix keeps these names apart from those of a user's files.
	found, err := files.FromTree("gitopsctl:"+folder, tree, files.Policies)
	if err != nil {
		return nil, err
	}
	modules := map[string]*ast.Module{}
	for _, file := range slices.DeleteFunc(found, files.File.IsTest) {
		if modules[file.Name], err = file.Module(); err != nil {
			return nil, err
		}
	}
	return modules, nil
}

// isCopyOfLibrary reports whether module adds nothing to the helper library.
// Stock opa needs such a copy to test a policy, and puts it in the bundle.
func isCopyOfLibrary(module *ast.Module) bool {
	library, _ := builtinModules(libraryFolder) // without it, nothing is a copy
	var ours []*ast.Rule
	for _, file := range library {
		ours = append(ours, file.Rules...)
	}
	return !slices.ContainsFunc(module.Rules, func(rule *ast.Rule) bool { return !slices.ContainsFunc(ours, rule.Equal) })
}

func (s *Set) addBuiltins(ctx context.Context, data map[string]any) error {
	compiled, err := builtinProgram()
	if err != nil {
		return err
	}
	for _, pkg := range compiled.WithData(map[string]any{ourRoot: data[ourRoot]}).Packages() {
		if _, err := s.addGate(ctx, pkg); err != nil {
			return err
		}
	}
	return nil
}
