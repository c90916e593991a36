package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitopsctl/gitopsctl/cmd/internal/report"
	"github.com/gitopsctl/gitopsctl/internal/errlist"
	"github.com/gitopsctl/gitopsctl/policies"
)

type policyTestFlags struct {
	policy            policyFlags
	match, output     string
	verbose, coverage bool
	threshold         float64
}

func (a *app) policyTestCommand() *cobra.Command {
	var f policyTestFlags
	cmd := &cobra.Command{
		Use:   "test [DIR...]",
		Short: "Run Rego tests, with coverage",
		Long: "Run the rules named test_* in DIR (default " + defaultPolicyFolder + " if there is one, else the current folder).\n" +
			"No cluster is needed. The exit code is 1 if a test fails, or if there is none.",
		Example: "  gitopsctl policy test policy --coverage --threshold 90",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkTextOrJSON(f.output); err != nil {
				return err
			}
			if f.policy.policies = append(f.policy.policies, args...); len(f.policy.policies) == 0 {
				f.policy.policies = []string{defaultTestFolder()}
			}
			tests, err := policies.Test(cmd.Context(), f.policy.loadOptions(), f.match)
			if err != nil {
				return err
			}
			if f.output == "json" {
				err = report.JSON(a.stdout, tests)
			} else {
				_, err = io.WriteString(a.stdout, report.Printable(f.text(tests)))
			}
			return errlist.Join(err, f.checkResults(tests))
		},
	}
	flags := cmd.Flags()
	f.policy.registerFiles(flags)
	flags.StringVar(&f.match, "run", "", "run only the tests whose names match a `REGEXP`")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "list the tests that pass too, with what they print")
	flags.BoolVar(&f.coverage, "coverage", false, "list the lines of each file that no test ran")
	flags.Float64Var(&f.threshold, "threshold", 0, "fail if coverage is below this `PERCENT`")
	flags.StringVarP(&f.output, "output", "o", "text", "text or json")
	return cmd
}

func defaultTestFolder() string {
	if _, err := os.Stat(defaultPolicyFolder); err == nil {
		return defaultPolicyFolder
	}
	return "."
}

func countOutcomes(tests *policies.TestReport) map[policies.TestOutcome]int {
	counts := map[policies.TestOutcome]int{}
	for _, test := range tests.Tests {
		counts[test.Outcome]++
	}
	return counts
}

func (f *policyTestFlags) checkResults(tests *policies.TestReport) error {
	switch counts := countOutcomes(tests); {
	case counts[policies.TestFailed] > 0:
		return exitError
	case counts[policies.TestPassed] == 0:
		return errors.New("no test ran; a test is a rule named test_*, in a file named *_test.rego")
	case tests.Coverage < f.threshold:
		return fmt.Errorf("coverage is %.1f%%, below the threshold of %g%%; --coverage lists the lines that no test ran", tests.Coverage, f.threshold)
	}
	return nil
}

func (f *policyTestFlags) text(tests *policies.TestReport) string {
	var out strings.Builder
	for _, test := range tests.Tests {
		if test.Outcome == policies.TestPassed && !f.verbose {
			continue
		}
		fmt.Fprintf(&out, "%s %s (%s)\n", strings.ToUpper(string(test.Outcome)), test.Name, test.Origin)
		for line := range strings.Lines(strings.TrimSpace(test.Message + "\n" + test.Output)) {
			fmt.Fprintln(&out, "    ", strings.TrimSuffix(line, "\n"))
		}
	}
	if f.coverage {
		for _, file := range tests.Files {
			fmt.Fprintf(&out, "%5.1f%% %s", file.Coverage, file.Name)
			if len(file.MissedLines) > 0 {
				fmt.Fprintf(&out, ", lines not run: %s", strings.Trim(fmt.Sprint(file.MissedLines), "[]"))
			}
			fmt.Fprintln(&out)
		}
	}
	counts := countOutcomes(tests)
	fmt.Fprintf(&out, "%d passed, %d failed, %d skipped; coverage %.1f%%\n",
		counts[policies.TestPassed], counts[policies.TestFailed], counts[policies.TestSkipped], tests.Coverage)
	return out.String()
}
