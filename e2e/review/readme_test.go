package review

import (
	"regexp"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

var firstPlan = regexp.MustCompile("(?s)```console\n\\$ go run \\./cmd/gitopsctl (plan [^\n]+)\n(.*?)```")

func TestTheREADMEShowsWhatItsCommandPrints(t *testing.T) {
	shown := firstPlan.FindStringSubmatch(projectFile(t, "README.md"))
	if shown == nil {
		t.Fatal("README.md has no console block with a plan")
	}
	result := clitest.Command{Dir: projectRoot}.Run(t, strings.Fields(shown[1])...)
	clitest.Want(t, result, 4)
	// The README's lines are wrapped as a terminal's are.
	words := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	if words(result.Output()) != words(shown[2]) {
		t.Errorf("README.md is out of date. The command gives %s", result)
	}
}
