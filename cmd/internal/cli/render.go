package cli

import (
	"bufio"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"

	"github.com/gitopsctl/gitopsctl/cmd/internal/report"
	"github.com/gitopsctl/gitopsctl/sources"
)

func (a *app) renderCommand() *cobra.Command {
	var (
		source  sourceFlags
		cluster clusterFlags
		target  sources.Target
		output  string
		decrypt bool
	)
	cmd := &cobra.Command{
		Use:   "render SOURCE",
		Short: "Print the objects that a source holds",
		Long: "Print the objects that a directory, a file, a git repository or a chart holds. No cluster is needed.\n" +
			"Secrets are printed as the source holds them; encrypted values become placeholders unless --decrypt is given.",
		Example: `  gitopsctl render ./overlays/prod
  gitopsctl render https://example.com/infra.git --ref v1.4.0 --path apps -o json`,
		Args: oneArgument("SOURCE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			write, ok := map[string]func(io.Writer, []sources.Object) error{"yaml": writeYAML, "json": writeList}[output]
			if !ok {
				return fmt.Errorf("unknown output format %q; give yaml or json", output)
			}
			stopWorker, err := source.startWorker()
			if err != nil {
				return err
			}
			defer stopWorker()
			source.options.NoDecrypt = !decrypt
			opened, err := source.open(args[0])
			if err != nil {
				return err
			}
			target.Namespace = cluster.namespace()
			revision, err := opened.Render(cmd.Context(), target)
			if err != nil {
				return err
			}
			a.printWarnings(revision, decrypt)
			return write(a.stdout, revision.Objects)
		},
	}
	flags := cmd.Flags()
	source.register(flags)
	cluster.register(flags)
	flags.StringVarP(&output, "output", "o", "yaml", "yaml, or json for a v1 List")
	flags.BoolVar(&decrypt, "decrypt", false, "print encrypted values in the clear")
	flags.StringVar(&target.KubernetesVersion, "kube-version", "", "the Kubernetes `VERSION` that charts are rendered for")
	flags.StringSliceVar(&target.APIVersions, "api-versions", nil, "more `APIS` that charts may count on, such as monitoring.coreos.com/v1")
	return cmd
}

func (a *app) printWarnings(revision *sources.Revision, decrypt bool) {
	warn := func(origin sources.Origin, message string) {
		fmt.Fprintln(a.stderr, "Warning:", report.Printable(origin.String()+": "+message))
	}
	for _, warning := range revision.Warnings {
		warn(warning.Origin, warning.Message)
	}
	for _, object := range revision.Objects {
		switch {
		case len(object.UnknownPaths) == 0:
		case decrypt:
			warn(object.Origin, "no key decrypts this, so it has placeholders; give --decryption-key")
		default:
			warn(object.Origin, "encrypted values are shown as placeholders; --decrypt shows them")
		}
	}
}

func writeYAML(w io.Writer, objects []sources.Object) error {
	out := bufio.NewWriter(w)
	for _, object := range objects {
		text, err := yaml.Marshal(object.Manifest.Object)
		if err != nil {
			return fmt.Errorf("%s: %w", object.Origin, err)
		}
		fmt.Fprintf(out, "---\n# Source: %s\n%s", commentSafe(object.Origin.String()), text)
	}
	return out.Flush()
}

// commentSafe keeps a file's name on its one line.
func commentSafe(text string) string {
	quoted := strconv.QuoteToGraphic(text)
	return quoted[1 : len(quoted)-1]
}

func writeList(w io.Writer, objects []sources.Object) error {
	items := make([]map[string]any, len(objects))
	for i, object := range objects {
		items[i] = object.Manifest.Object
	}
	return report.JSON(w, map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
}
