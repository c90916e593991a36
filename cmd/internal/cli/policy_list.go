package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gitopsctl/gitopsctl/cmd/internal/report"
	"github.com/gitopsctl/gitopsctl/policies"
)

func (a *app) policyListCommand() *cobra.Command {
	var (
		policy policyFlags
		output string
	)
	cmd := &cobra.Command{
		Use:     "list [DIR...]",
		Short:   "Show the policies in force",
		Long:    "Show the built-in policies and those given, with their levels and exceptions under the settings.",
		Example: "  gitopsctl policy list --policy policy --data prod.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkTextOrJSON(output); err != nil {
				return err
			}
			policy.policies = append(policy.policies, args...)
			set, err := policy.load(cmd.Context(), a.stderr)
			if err != nil {
				return err
			}
			if output == "json" {
				return report.JSON(a.stdout, set.List())
			}
			return writePolicies(a.stdout, set.List())
		},
	}
	policy.registerFiles(cmd.Flags())
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text or json")
	return cmd
}

func writePolicies(w io.Writer, list []policies.Policy) error {
	cell := func(text string) string { return report.Printable(strings.Join(strings.Fields(text), " ")) }
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "POLICY\tTYPE\tEFFECT\tABOUT")
	for _, policy := range list {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n",
			cell(policy.Name), policy.Type, cell(strings.Join(policy.Effects, ", ")), cell(cmp.Or(policy.Title, policy.Origin)))
		for _, reason := range policy.Exceptions {
			fmt.Fprintf(table, "\t\t\texception: %s\n", cell(reason))
		}
	}
	return table.Flush()
}
