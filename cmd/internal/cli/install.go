package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/install"
)

func (a *app) installCommand() *cobra.Command {
	var (
		cluster      clusterFlags
		image, shard string
		export       bool
	)
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade the controller",
		Long: "Applies the CRDs, the gitops-system namespace, RBAC, the gitops-admin account and a Deployment\n" +
			"of two replicas. Running it again upgrades them.",
		Example: "  gitopsctl install\n  gitopsctl install --export | kubectl apply --server-side -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			objects, err := install.Objects(image, shard)
			if err != nil {
				return err
			}
			if export {
				return exportYAML(a.stdout, objects)
			}
			c, err := cluster.gitSyncClient()
			if err != nil {
				return err
			}
			if err := install.Apply(cmd.Context(), c, objects); err != nil {
				return err
			}
			fmt.Fprintf(a.stdout, "Installed %s in %s. Next: gitopsctl create NAME --url URL\n", install.ControllerName(shard), api.SystemNamespace)
			return nil
		},
	}
	cluster.registerConnection(cmd.Flags())
	cmd.Flags().BoolVar(&export, "export", false, "print the manifests, and touch no cluster")
	cmd.Flags().StringVar(&image, "image", install.DefaultImage(buildVersion()), "the controller's `IMAGE`")
	cmd.Flags().StringVar(&shard, "shard", "", "make the Deployment for the GitSyncs whose "+api.ShardLabel+" label is `NAME`")
	return cmd
}

func exportYAML[T any](w io.Writer, objects []T) error {
	for _, object := range objects {
		text, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}
