package cli

import (
	"github.com/spf13/cobra"
)

// defaultPolicyFolder is where policy init writes and policy test looks. conftest has the same default.
const defaultPolicyFolder = "policy"

func (a *app) policyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Write, test and inspect Rego policies",
		Example: `  gitopsctl policy init
  gitopsctl policy test
  gitopsctl plan ./clusters/prod --policy policy --explain`,
		// Without these, a misspelt subcommand would print help and succeed.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.policyInitCommand(), a.policyTestCommand(), a.policyInputCommand(), a.policyListCommand())
	return cmd
}
