package program

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/cover"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/tester"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// TestOptions say how tests are run.
type TestOptions struct {
	// Match is a regular expression that picks tests by name.
	Match                string
	Timeout              time.Duration
	IgnoreFunctionErrors bool
	// Fixture gives the content of a file, named as modules are, to parse_config_file.
	Fixture func(name string) ([]byte, error)
}

// TestRun is the outcome of a source's tests.
type TestRun struct {
	Results  []*tester.Result
	Coverage cover.Report

	tracer *testTracer
}

// Test runs the rules named test_*. It leaves out the input schemas, since a
// test's input is usually abridged.
func Test(ctx context.Context, source Source, options TestOptions) (*TestRun, error) {
	source.KeepPrints, source.Inputs = true, nil
	program, modules, err := prepare(ctx, source)
	if err != nil {
		return nil, err
	}
	run := &TestRun{tracer: &testTracer{Cover: cover.New()}}
	parseFile := parseConfigFile(options.Fixture)
	allowed := *capabilities()
	allowed.Builtins = append(slices.Clone(allowed.Builtins), parseFile.Decl)
	runner := tester.NewRunner().
		SetCompiler(program.compiler.WithCapabilities(&allowed)).
		AddCustomBuiltins([]*tester.Builtin{parseConfig, parseFile}).
		SetStore(program.store).
		SetModules(modules).
		SetTimeout(options.Timeout).
		SetCoverageQueryTracer(run.tracer).
		CapturePrintOutput(true).
		RaiseBuiltinErrors(!options.IgnoreFunctionErrors).
		Filter(options.Match)
	err = storage.Txn(ctx, program.store, storage.TransactionParams{}, func(txn storage.Transaction) error {
		results, err := runner.RunTests(ctx, txn)
		if err != nil {
			return withHints(err)
		}
		for result := range results {
			run.Results = append(run.Results, result)
		}
		return ctx.Err()
	})
	run.Coverage = run.tracer.Report(source.Modules)
	return run, err
}

// Failure says why a test did not pass.
func (r *TestRun) Failure(result *tester.Result) string {
	if result.Error != nil {
		return result.Error.Error()
	}
	var cases []string
	for name, sub := range result.SubResults.Iter {
		if sub.Fail && len(sub.SubResults) == 0 {
			cases = append(cases, strings.Join(name, "/"))
		}
	}
	if len(cases) > 0 {
		return "failed cases: " + strings.Join(cases, ", ")
	}
	// Evaluation gets no further than the last line that fails.
	at := result.Location
	lines := strings.Split(string(at.Text), "\n")
	for i := len(lines) - 1; i >= 0; i-- {
		if _, failed := r.tracer.failed.Load(line{at.File, at.Row + i}); failed {
			return fmt.Sprintf("%s:%d: not true: %s", at.File, at.Row+i, strings.TrimSpace(lines[i]))
		}
	}
	return "the test is not true"
}

// testTracer measures coverage, and notes the lines on which an expression failed.
type testTracer struct {
	*cover.Cover
	failed sync.Map // line -> true
}

type line struct {
	file string
	row  int
}

func (t *testTracer) TraceEvent(event topdown.Event) {
	t.Cover.TraceEvent(event)
	if expr, ok := event.Node.(*ast.Expr); ok && event.Op == topdown.FailOp && expr.Location != nil {
		t.failed.Store(line{expr.Location.File, expr.Location.Row}, true)
	}
}
