// Package program compiles and evaluates Rego, cut off from the network, the
// environment and the file system.
package program

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
)

// forbidden are the functions that reach outside. The two for JSON Schemas
// follow a $ref to a file.
var forbidden = []string{"http.send", "net.lookup_ip_addr", "opa.runtime", "json.match_schema", "json.verify_schema"}

var capabilities = sync.OnceValue(func() *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion(ast.CapabilitiesRegoVersion(ast.RegoV0))
	allowed.Features = append(allowed.Features, ast.CapabilitiesForThisVersion().Features...)
	allowed.AllowNet = []string{}
	allowed.Builtins = slices.DeleteFunc(slices.Clone(allowed.Builtins), func(builtin *ast.Builtin) bool {
		return slices.Contains(forbidden, builtin.Name)
	})
	allowed.Builtins = append(allowed.Builtins, parseConfig.Decl)
	return allowed
})

// Source is what a program is made of.
type Source struct {
	// Modules are keyed by file name.
	Modules map[string]*ast.Module
	Data    map[string]any
	// Inputs has, for a package such as "gitopsctl.gates", the JSON Schema that
	// the use of input is checked against there and in the packages below.
	Inputs map[string]map[string]any
	// KeepPrints compiles print calls in. They are dropped otherwise.
	KeepPrints bool
}

// Program is compiled Rego with its data. It is safe for concurrent use.
type Program struct {
	compiler *ast.Compiler
	store    storage.Store
}

// Compile reports all the faults that it finds, each with its file and line.
func Compile(ctx context.Context, source Source) (*Program, error) {
	program, modules, err := prepare(ctx, source)
	if err != nil {
		return nil, err
	}
	if program.compiler.Compile(modules); program.compiler.Failed() {
		return nil, withHints(program.compiler.Errors)
	}
	return program, nil
}

// WithData returns the same rules over other data.
func (p *Program) WithData(data map[string]any) *Program {
	return &Program{compiler: p.compiler, store: newStore(data)}
}

func newStore(data map[string]any) storage.Store {
	if data == nil {
		data = map[string]any{}
	}
	return inmem.NewFromObjectWithOpts(data, inmem.OptReturnASTValuesOnRead(true))
}

func prepare(ctx context.Context, source Source) (*Program, map[string]*ast.Module, error) {
	modules := maps.Clone(source.Modules)
	schemas, err := bindSchemas(modules, source.Inputs)
	if err != nil {
		return nil, nil, err
	}
	store := newStore(source.Data)
	compiler := ast.NewCompiler().
		WithCapabilities(capabilities()).
		WithEnablePrintStatements(source.KeepPrints).
		WithSchemas(schemas).
		WithUseTypeCheckAnnotations(true).
		WithPathConflictsCheck(func(path []string) (taken bool, err error) {
			err = storage.Txn(ctx, store, storage.TransactionParams{}, func(txn storage.Transaction) error {
				taken, err = storage.NonEmpty(ctx, store, txn)(path)
				return err
			})
			return taken, err
		})
	return &Program{compiler: compiler, store: store}, modules, nil
}

// bindSchemas gives the modules our input schemas. It drops the schemas that they name themselves, because those
// files are not loaded.
func bindSchemas(modules map[string]*ast.Module, inputs map[string]map[string]any) (*ast.SchemaSet, error) {
	declared := map[string]*ast.Annotations{}
	for _, module := range modules {
		for _, annotations := range module.Annotations {
			if annotations.Schemas != nil {
				annotations.Schemas = nil
			}
			if annotations.Scope == "subpackages" {
				declared[PackageName(module)] = annotations
			}
		}
	}
	schemas := ast.NewSchemaSet()
	for root, schema := range inputs {
		if declared[root] == nil {
			name := "(schema of " + root + ")"
			module, err := ast.ParseModuleWithOpts(name, "# METADATA\n# scope: subpackages\npackage "+root, ast.ParserOptions{ProcessAnnotation: true})
			if err != nil {
				return nil, err
			}
			modules[name], declared[root] = module, module.Annotations[0]
		}
		ref := ast.SchemaRootRef.Append(ast.StringTerm(root))
		schemas.Put(ref, schema)
		declared[root].Schemas = []*ast.SchemaAnnotation{{Path: ast.InputRootRef, Schema: ref}}
	}
	return schemas, nil
}

func withHints(err error) error {
	faults, _ := errors.AsType[ast.Errors](err)
	for _, fault := range faults {
		switch name := strings.TrimPrefix(fault.Message, "undefined function "); {
		case slices.Contains(forbidden, name):
			fault.Message = name + " is not available: policies get no network, environment or files; pass what they need as data"
		case name == parseConfigFileName:
			fault.Message = name + " is available only in files named *_test.rego"
		}
	}
	return err
}

// PackageName gives "gitopsctl.gates.freeze".
func PackageName(module *ast.Module) string {
	parts := make([]string, 0, len(module.Package.Path))
	for _, term := range module.Package.Path[1:] {
		part, _ := term.Value.(ast.String)
		parts = append(parts, string(part))
	}
	return strings.Join(parts, ".")
}

// Place gives FILE:LINE.
func Place(location *ast.Location) string {
	return fmt.Sprintf("%s:%d", location.File, location.Row)
}
