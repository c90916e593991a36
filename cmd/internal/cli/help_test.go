package cli

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func runForOutput(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if code := Run(t.Context(), args, strings.NewReader(""), &stdout, &stderr); code != 0 {
		t.Fatalf("%v: exit code %d: %s", args, code, stderr.String())
	}
	return stdout.String()
}

func quietRoot() *cobra.Command {
	return (&app{stdout: io.Discard, stderr: io.Discard}).rootCommand()
}

var exampleCommand = regexp.MustCompile(`gitopsctl ([^|>)#\n]+)`)

func TestEveryHelpHasExamplesThatParse(t *testing.T) {
	eachCommand(quietRoot(), func(cmd *cobra.Command) {
		help := runForOutput(t, append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		if !strings.Contains(help, "Examples:") || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s --help has no example of it", cmd.CommandPath())
		}
		for _, example := range exampleCommand.FindAllStringSubmatch(strings.ReplaceAll(cmd.Example, "\\\n", " "), -1) {
			found, rest, err := quietRoot().Find(strings.Fields(example[1]))
			if err == nil {
				err = found.ParseFlags(rest)
			}
			if err != nil {
				t.Errorf("%s: %v", example[0], err)
			}
		}
	})
}

func TestVersion(t *testing.T) {
	if got := runForOutput(t, "version"); !regexp.MustCompile(`^gitopsctl \S+ \(go`).MatchString(got) {
		t.Errorf("without a release version: %q", got)
	}
	version = "v1.2.3"
	defer func() { version = "" }()
	for _, arg := range []string{"version", "--version"} {
		if got := runForOutput(t, arg); !strings.Contains(got, " v1.2.3") {
			t.Errorf("%s: %q", arg, got)
		}
	}
}

func TestCompletion(t *testing.T) {
	for shell := range completionExamples {
		if !strings.Contains(runForOutput(t, "completion", shell), "__complete") {
			t.Errorf("no script for %s", shell)
		}
	}
	kubeconfig := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(kubeconfig, []byte("kind: Config\napiVersion: v1\ncontexts: [{name: prod}, {name: lab}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"lab\nprod\n":            {"render", "--kubeconfig", kubeconfig, "--context", ""},
		"version\t":              {"ver"},
		"text\njson\nmarkdown\n": {"plan", "-o", ""},
	} {
		if got := runForOutput(t, append([]string{"__complete"}, args...)...); !strings.HasPrefix(got, want) {
			t.Errorf("%v: got %q, want %q", args, got, want)
		}
	}
}
