package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// suspendManager is a field manager that a sync never takes fields from. A GitSync
// that is itself kept in git therefore stays suspended after its next sync.
const suspendManager = "gitopsctl-suspend"

func (a *app) suspendCommand() *cobra.Command {
	return a.suspensionCommand("suspend", "Stop syncing a GitSync, and stop repairing its drift", "true", "suspended")
}

func (a *app) resumeCommand() *cobra.Command {
	return a.suspensionCommand("resume", "Sync a suspended GitSync again", "null", "resumed")
}

func (a *app) suspensionCommand(verb, short, value, done string) *cobra.Command {
	var cluster clusterFlags
	cmd := &cobra.Command{
		Use:     verb + " [NAMESPACE/]NAME",
		Short:   short,
		Example: "  gitopsctl " + verb + " infra",
		Args:    oneArgument("GitSync"),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, sync, err := cluster.getGitSync(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			patch := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"suspend":`+value+`}}`))
			if err := c.Patch(cmd.Context(), sync, patch, client.FieldOwner(suspendManager)); err != nil {
				return err
			}
			fmt.Fprintf(a.stdout, "GitSync %s is %s.\n", sync.Unit(), done)
			return nil
		},
	}
	cluster.register(cmd.Flags())
	return cmd
}
