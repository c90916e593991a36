package policies

import (
	"os"
	"testing"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/gitopsctl/gitopsctl/policies/internal/document"
	"github.com/gitopsctl/gitopsctl/policies/internal/files"
	"github.com/gitopsctl/gitopsctl/policies/internal/program"
)

// The schema check is too slow to repeat at every start, so it is made here.
func TestBuiltinsPassTheirRegoTestsUnderTheSchema(t *testing.T) {
	found, err := files.FromTree(builtinFolder, os.DirFS(builtinFolder), files.Policies)
	if err != nil {
		t.Fatal(err)
	}
	source := program.Source{
		Modules: map[string]*ast.Module{},
		Inputs:  map[string]map[string]any{builtinRoot: document.Schema[builtinInput]()},
	}
	for _, file := range found {
		if source.Modules[file.Name], err = file.Module(); err != nil {
			t.Fatal(err)
		}
	}
	run, err := program.Test(t.Context(), source, program.TestOptions{Timeout: time.Minute})
	if err != nil || len(run.Results) == 0 {
		t.Fatalf("no test ran: %v", err)
	}
	for _, result := range run.Results {
		if !result.Pass() {
			t.Errorf("%s.%s: %s", result.Package, result.Name, run.Failure(result))
		}
	}
}

func BenchmarkCompileBuiltins(b *testing.B) {
	for b.Loop() {
		if _, err := compileBuiltins(); err != nil {
			b.Fatal(err)
		}
	}
}
