package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/cover"
	"github.com/open-policy-agent/opa/v1/tester"

	"github.com/gitopsctl/gitopsctl/policies/internal/files"
	"github.com/gitopsctl/gitopsctl/policies/internal/program"
)

// TestReport is the outcome of Rego tests. None of its lists is nil.
type TestReport struct {
	Tests []TestResult `json:"tests"`
	// Coverage is the percentage of lines that the tests ran, over all of Files.
	Coverage float64 `json:"coverage"`
	// Files leaves out the files of tests.
	Files []FileCoverage `json:"files"`
}

// TestOutcome says how a test ended.
type TestOutcome string

// The outcomes. A test named todo_test_* is skipped.
const (
	TestPassed  TestOutcome = "pass"
	TestFailed  TestOutcome = "fail"
	TestSkipped TestOutcome = "skip"
)

// TestResult is one test rule.
type TestResult struct {
	Name string `json:"name"`
	// Origin is FILE:LINE.
	Origin  string      `json:"origin"`
	Outcome TestOutcome `json:"outcome"`
	// Message says why it failed.
	Message string `json:"message"`
	// Output is what it printed.
	Output string `json:"output"`
}

// FileCoverage says how much of one file the tests ran.
type FileCoverage struct {
	Name     string  `json:"name"`
	Coverage float64 `json:"coverage"`
	// MissedLines hold something that no test ran.
	MissedLines []int `json:"missedLines"`
}

// Test runs the Rego tests among the policies, under the rules that Load
// applies. A match other than "" is a regular expression that picks tests by name.
func Test(ctx context.Context, options Options, match string) (*TestReport, error) {
	if _, err := regexp.Compile(match); err != nil {
		return nil, fmt.Errorf("choosing tests: %w", err)
	}
	user, err := read(options, true)
	if err != nil {
		return nil, err
	}
	if err := checkLoads(ctx, options, *user); err != nil {
		return nil, err
	}
	source, err := user.source()
	if err != nil {
		return nil, err
	}
	run, err := program.Test(ctx, source, program.TestOptions{
		Match: match, Timeout: cmp.Or(options.Timeout, defaultTimeout),
		IgnoreFunctionErrors: user.settings.Conftest.IgnoreFunctionErrors, Fixture: fixtures(options.Policies),
	})
	if err != nil {
		return nil, err
	}
	report := &TestReport{Tests: []TestResult{}, Files: []FileCoverage{}}
	for _, result := range run.Results {
		report.Tests = append(report.Tests, testResult(run, result))
	}
	slices.SortFunc(report.Tests, func(a, b TestResult) int { return cmp.Compare(a.Name, b.Name) })
	report.addCoverage(run.Coverage, slices.Sorted(maps.Keys(user.modules)))
	return report, nil
}

// checkLoads keeps tests from passing on policies that Load would refuse. A library may be tested alone.
func checkLoads(ctx context.Context, options Options, user userFiles) error {
	user.modules = maps.Clone(user.modules)
	maps.DeleteFunc(user.modules, func(name string, _ *ast.Module) bool { return files.IsTest(name) })
	set := &Set{options: options, settings: user.settings}
	if err := set.addUsers(ctx, &user); !errors.Is(err, errNoPolicy) {
		return err
	}
	return nil
}

// fixtures gives tests the JSON and YAML files that lie among the policies, and no others.
func fixtures(locations []Location) func(name string) ([]byte, error) {
	all := sync.OnceValues(func() (map[string][]byte, error) {
		byName := map[string][]byte{}
		for _, location := range locations {
			found, err := location.read(files.Data)
			if err != nil {
				return nil, err
			}
			for _, file := range found {
				byName[file.Name] = file.Content
			}
		}
		return byName, nil
	})
	return func(name string) ([]byte, error) {
		byName, err := all()
		content, found := byName[name]
		if err == nil && !found {
			err = fmt.Errorf("%s is not a JSON or YAML file within a policy folder", name)
		}
		return content, err
	}
}

func testResult(run *program.TestRun, result *tester.Result) TestResult {
	test := TestResult{
		Name:   strings.TrimPrefix(result.Package, "data.") + "." + result.Name,
		Origin: program.Place(result.Location), Outcome: TestPassed, Output: string(result.Output),
	}
	switch {
	case result.Skip:
		test.Outcome = TestSkipped
	case !result.Pass():
		test.Outcome, test.Message = TestFailed, run.Failure(result)
	}
	return test
}

func (r *TestReport) addCoverage(coverage cover.Report, names []string) {
	var allRun, allMissed int
	for _, name := range names {
		if files.IsTest(name) {
			continue
		}
		missed := rows(coverage.Files[name].NotCovered)
		run := rows(coverage.Files[name].Covered)
		maps.DeleteFunc(run, func(row int, _ bool) bool { return missed[row] })
		r.Files = append(r.Files, FileCoverage{
			Name: name, Coverage: percentRun(len(run), len(missed)),
			MissedLines: append([]int{}, slices.Sorted(maps.Keys(missed))...),
		})
		allRun, allMissed = allRun+len(run), allMissed+len(missed)
	}
	r.Coverage = percentRun(allRun, allMissed)
}

func rows(ranges []cover.Range) map[int]bool {
	set := map[int]bool{}
	for _, span := range ranges {
		for row := span.Start.Row; row <= span.End.Row; row++ {
			set[row] = true
		}
	}
	return set
}

func percentRun(run, missed int) float64 {
	if missed == 0 {
		return 100
	}
	return 100 * float64(run) / float64(run+missed)
}
