package cli

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var (
	//go:embed scaffold/gate.rego
	scaffoldGate string
	//go:embed scaffold/gate_test.rego
	scaffoldTest string

	gateName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	// reservedInRego lists the names that Rego does not allow for an import.
	reservedInRego = strings.Fields("as contains data default else every false if import in input not null package set some true with")
)

const nextSteps = `Wrote %s and %s. Next:

  gitopsctl policy input SOURCE
  gitopsctl policy test %[3]s
  gitopsctl plan SOURCE --policy %[3]s --explain

Only the last needs a cluster, or --snapshot FILE.
`

func (a *app) policyInitCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Write a first policy, with its test",
		Long:    "Write a gate and its test into DIR (default " + defaultPolicyFolder + "). No file is ever overwritten.",
		Example: "  gitopsctl policy init policy --name change_freeze",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			folder := defaultPolicyFolder
			if len(args) == 1 {
				folder = args[0]
			}
			return a.scaffoldPolicy(folder, name)
		},
	}
	cmd.Flags().StringVar(&name, "name", "example", "the `NAME` of the package below gitopsctl.gates")
	return cmd
}

func (a *app) scaffoldPolicy(folder, name string) error {
	if !gateName.MatchString(name) || strings.HasSuffix(name, "_test") || slices.Contains(reservedInRego, name) {
		return fmt.Errorf("%q cannot name a gate: use lower-case letters, digits and _, as in change_freeze, with no Rego keyword and no _test at the end", name)
	}
	gate, test := filepath.Join(folder, name+".rego"), filepath.Join(folder, name+"_test.rego")
	for _, path := range []string{gate, test} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s already exists; choose another name with --name", path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	rename := strings.NewReplacer("gates.example", "gates."+name, "example.hold", name+".hold")
	for path, content := range map[string]string{gate: scaffoldGate, test: scaffoldTest} {
		if err := os.WriteFile(path, []byte(rename.Replace(content)), 0o644); err != nil {
			return err
		}
	}
	fmt.Fprintf(a.stdout, nextSteps, gate, test, folder)
	return nil
}
