package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitopsctl/gitopsctl/cmd/internal/report"
	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

type planFlags struct {
	request          requestFlags
	target           targetFlags
	policy           policyFlags
	base             string
	output           string
	assumeRevoked    bool
	detailedExitCode bool
}

func (a *app) planCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan SOURCE",
		Short: "Show what a sync would change, and what that would do to the nodes",
		Long: "Plan shows what a sync would change, what that would do to the nodes, and what the\n" +
			"policies make of it. It writes nothing. SOURCE is a directory, a file or a git URL.\n\n" + exitCodeHelp,
		Example: `  gitopsctl plan ./clusters/prod --name infra
  gitopsctl plan https://example.com/infra.git --ref main --path clusters/prod -o json
  gitopsctl plan ./clusters/prod --base origin/main --snapshot prod.json -o markdown`,
		Args: oneArgument("SOURCE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(report.Formats, f.output) {
				return fmt.Errorf("unknown output format %q: use one of %s", f.output, strings.Join(report.Formats, ", "))
			}
			p, err := a.plan(cmd.Context(), &f, args[0])
			if err != nil {
				return err
			}
			if err := report.Plan(a.stdout, p, f.output, report.StyleFor(a.stdout, a.noColor)); err != nil {
				return err
			}
			if f.detailedExitCode && p.Verdict == plan.Allowed && len(p.Changes) > 0 {
				return exitChanges
			}
			return verdictCode(p.Verdict)
		},
	}
	flags := cmd.Flags()
	f.request.register(flags)
	f.target.register(flags)
	f.policy.register(flags)
	flags.StringVar(&f.base, "base", "", "show only what has changed since this branch, tag or commit, as in a pull request")
	flags.StringVarP(&f.output, "output", "o", "text", "the format: "+strings.Join(report.Formats, ", "))
	flags.BoolVar(&f.assumeRevoked, "assume-revoked", false, "forecast as if the old pull credential died as the rollout starts")
	flags.BoolVar(&f.detailedExitCode, "detailed-exitcode", false, "exit with 2 if the plan is allowed and has changes")
	return cmd
}

func (a *app) plan(ctx context.Context, f *planFlags, location string) (*plan.Plan, error) {
	request, err := f.request.request(location, f.target.namespace())
	if err != nil {
		return nil, err
	}
	request.AssumeRevoked = f.assumeRevoked
	if f.base != "" {
		if request.Base, err = f.request.source.openAt(location, f.base); err != nil {
			return nil, err
		}
	}
	options, err := f.policy.options(ctx, a.stderr)
	if err != nil {
		return nil, err
	}
	e, err := f.target.engine(a, options)
	if errors.Is(err, errNoCluster) && f.base != "" {
		e, err = engine.Offline(nil, options)
	}
	if err != nil {
		return nil, err
	}
	return e.Plan(ctx, request)
}
