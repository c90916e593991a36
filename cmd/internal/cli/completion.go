package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"
)

var completionExamples = map[string]string{
	"bash":       "  source <(gitopsctl completion bash)",
	"zsh":        "  source <(gitopsctl completion zsh)",
	"fish":       "  gitopsctl completion fish | source",
	"powershell": "  gitopsctl completion powershell | Out-String | Invoke-Expression",
}

// addCompletion adds the completion command. Call it after all other commands have been added.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	eachCommand(root, func(cmd *cobra.Command) {
		if cmd.Name() == "completion" {
			cmd.Example = completionExamples["bash"] + "\n" + completionExamples["fish"]
			for _, shell := range cmd.Commands() {
				shell.Example = completionExamples[shell.Name()]
			}
		}
		// This fails only for a command that has no such flag.
		_ = cmd.RegisterFlagCompletionFunc("context", completeContexts)
	})
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}

func completeContexts(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	var cluster clusterFlags
	cluster.kubeconfig, _ = cmd.Flags().GetString("kubeconfig")
	config, _ := cluster.loader().RawConfig() // an unreadable kubeconfig gives no completions
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
