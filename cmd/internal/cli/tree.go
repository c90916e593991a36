package cli

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gitopsctl/gitopsctl/cmd/internal/report"
	"github.com/gitopsctl/gitopsctl/engine"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/unit"
	"github.com/gitopsctl/gitopsctl/internal/unittree"
	"github.com/gitopsctl/gitopsctl/sources"
)

const recursiveUsage = "open nested units too: Flux Kustomizations and HelmReleases, Argo CD Applications and ApplicationSets, and GitSyncs"

// renderFlags say what to render, for the commands that need no cluster.
type renderFlags struct {
	source sourceFlags
	target targetFlags
	apis   apiFlags
}

func (f *renderFlags) register(flags *pflag.FlagSet) {
	f.source.register(flags)
	f.target.register(flags)
	f.apis.register(flags)
}

// apiFlags say what charts are told of the cluster.
type apiFlags struct{ sources.Target }

func (f *apiFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.KubernetesVersion, "kube-version", "", "the Kubernetes `VERSION` that charts are rendered for")
	flags.StringSliceVar(&f.APIVersions, "api-versions", nil, "more `APIS` that charts may count on, such as monitoring.coreos.com/v1")
}

func (a *app) treeCommand() *cobra.Command {
	var (
		f      renderFlags
		output string
	)
	cmd := &cobra.Command{
		Use:   "tree SOURCE",
		Short: "List the units that are nested in a Flux or Argo CD repository",
		Long: "List the units that a source defines, and the units that those define: Flux Kustomizations and\n" +
			"HelmReleases, Argo CD Applications and ApplicationSets, and GitSyncs. A unit that cannot be opened\n" +
			"is listed with the reason, and is no error. No cluster is needed.",
		Example: `  gitopsctl tree ./clusters/prod
  gitopsctl tree ./bootstrap --offline -o json`,
		Args: oneArgument("SOURCE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkTextOrJSON(output); err != nil {
				return err
			}
			return a.withTree(cmd.Context(), &f, args[0], false, func(tree *unittree.Tree) error {
				if output == "json" {
					return report.JSON(a.stdout, map[string][]plan.NestedUnit{"units": tree.Units()})
				}
				return report.Tree(a.stdout, tree.Units(), report.StyleFor(a.stdout, a.noColor))
			})
		},
	}
	f.register(cmd.Flags())
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text or json")
	return cmd
}

// withTree opens the tree at location. A live cluster is asked only for the objects that definitions name and the tree lacks.
func (a *app) withTree(ctx context.Context, f *renderFlags, location string, fresh bool, use func(*unittree.Tree) error) error {
	walker, stop, err := f.source.startWalker(fresh)
	if err != nil {
		return err
	}
	defer stop()
	defer collectLessOften()()
	source, err := f.source.describe(location)
	if err != nil {
		return err
	}
	own, err := f.target.engineOrNone(a, engine.Options{})
	if err != nil {
		return err
	}
	walker.Cluster = func(name string) unittree.Cluster {
		cluster := unittree.Cluster{
			Open:   func() (*engine.Engine, error) { return engine.Offline(nil, engine.Options{}) },
			Target: f.apis.Target, OnlyLookups: f.target.snapshot == "", HideSecrets: source.Options.NoDecrypt, Variables: variablesOf(source.Options),
		}
		if name == "" {
			cluster.Open = func() (*engine.Engine, error) { return own, nil }
		}
		return cluster
	}
	tree, err := walker.Walk(ctx, unittree.Root{Unit: unit.Unit{Source: source, Sync: unit.Settings{Namespace: f.target.namespace()}}})
	if err != nil {
		return err
	}
	return use(tree)
}
