package program

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/topdown/print"
)

// QueryOptions say how rules are evaluated.
type QueryOptions struct {
	// Explain, if set, is given each line of print output, and makes results
	// remember the rule behind each member of a set.
	Explain func(line string)
	// IgnoreFunctionErrors makes a failed call undefined, as plain OPA does.
	IgnoreFunctionErrors bool
	// Mount, if set, is a reference into data. Each input is then a pair: the
	// rules' input, and the value that they find there.
	Mount string
}

// Query evaluates some rules of one package together. It is safe for concurrent use.
type Query struct {
	Package *Package
	Rules   []string
	Reads   *Reads

	prepared rego.PreparedEvalQuery
	explain  func(string)
}

// Query prepares the named rules, which the package must have.
func (p *Package) Query(ctx context.Context, rules []string, options QueryOptions) (*Query, error) {
	// Each rule goes in a list of its own, so that one undefined rule does not hide the rest.
	lists := make([]string, len(rules))
	for i, rule := range rules {
		if p.IsFunction(rule) {
			return nil, fmt.Errorf("%s: %s must be a rule, not a function", p.PlaceOf(rule), rule)
		}
		lists[i] = fmt.Sprintf("[value | value := %s]", p.path.Append(ast.StringTerm(rule)))
	}
	query := "[" + strings.Join(lists, ", ") + "]"
	if options.Mount != "" {
		query += " with input as input[0] with " + options.Mount + " as input[1]"
	}
	prepared, err := rego.New(
		rego.Query(query),
		parseConfig.Func,
		rego.Compiler(p.program.compiler),
		rego.Store(p.program.store),
		rego.Capabilities(capabilities()),
		rego.StrictBuiltinErrors(!options.IgnoreFunctionErrors),
		rego.GenerateJSON(func(term *ast.Term, _ *rego.EvalContext) (any, error) { return term.Value, nil }),
	).PrepareForEval(ctx)
	if err != nil {
		return nil, err
	}
	return &Query{Package: p, Rules: rules, Reads: p.reads(rules), prepared: prepared, explain: options.Explain}, nil
}

// Result has the value of each rule that is defined.
type Result struct {
	Values  map[string]ast.Value
	pkg     *Package
	origins map[origin]string
}

type origin struct{ rule, member string }

// Origin gives the FILE:LINE of the definition that put member in a set, and ""
// unless explanations are on.
func (r *Result) Origin(rule string, member *ast.Term) string {
	if r.origins == nil {
		return ""
	}
	return cmp.Or(r.origins[origin{rule, member.String()}], r.pkg.PlaceOf(rule))
}

// Eval evaluates the rules, with now as the value of time.now_ns(). When ctx
// ends, the error is its cause.
func (q *Query) Eval(ctx context.Context, input ast.Value, now time.Time) (*Result, error) {
	result := &Result{Values: map[string]ast.Value{}, pkg: q.Package}
	options := []rego.EvalOption{rego.EvalParsedInput(input), rego.EvalTime(now)}
	if q.explain != nil {
		result.origins = map[origin]string{}
		watcher := explainer{q, result}
		options = append(options, rego.EvalPrintHook(watcher), rego.EvalQueryTracer(watcher))
	}
	rows, err := q.prepared.Eval(ctx, options...)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, err
	}
	lists := rows[0].Expressions[0].Value.(*ast.Array)
	for i, rule := range q.Rules {
		if list := lists.Elem(i).Value.(*ast.Array); list.Len() > 0 {
			result.Values[rule] = list.Elem(0).Value
		}
	}
	return result, nil
}

// explainer watches one evaluation.
type explainer struct {
	query  *Query
	result *Result
}

func (e explainer) Print(at print.Context, message string) error {
	e.query.explain(Place(at.Location) + ": " + message)
	return nil
}

func (explainer) Enabled() bool { return true }

func (explainer) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (e explainer) TraceEvent(event topdown.Event) {
	rule, isRule := event.Node.(*ast.Rule)
	if event.Op != topdown.ExitOp || !isRule || rule.Head.Key == nil {
		return
	}
	name := rule.Head.Ref()[0].String()
	if slices.Contains(e.query.Package.rules[name], rule) {
		e.result.origins[origin{name, event.Plug(rule.Head.Key).String()}] = Place(rule.Location)
	}
}
