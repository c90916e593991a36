package policy_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// A console block of these pages is run, and any other block is saved under the
// name in its first line.
func TestEveryExampleInTheDocs(t *testing.T) {
	t.Parallel()
	for _, page := range []string{"policies.md", "builtin-policies.md"} {
		t.Run(page, func(t *testing.T) {
			text, err := os.ReadFile("../../docs/" + page)
			blocks := codeBlock.FindAllStringSubmatch(string(text), -1)
			if err != nil || len(blocks) == 0 {
				t.Fatalf("no examples: %v", err)
			}
			here := clitest.Command{Dir: t.TempDir()}
			for _, block := range blocks {
				language, content := block[1], block[2]
				firstLine, _, _ := strings.Cut(content, "\n")
				if name, named := strings.CutPrefix(firstLine, "# "); named {
					clitest.WriteFiles(t, here.Dir, files{name: content})
				} else if language == "console" {
					replay(t, here, content)
				} else {
					t.Errorf("this block is neither a named file nor a console session:\n%s", content)
				}
			}
		})
	}
}

// replay runs a session's commands. One that is not followed by `echo $?` must succeed.
func replay(t *testing.T, here clitest.Command, session string) {
	t.Helper()
	steps := strings.Split("\n"+strings.TrimSpace(session), "\n$ ")[1:]
	for i := 0; i < len(steps); i++ {
		command, shown, _ := strings.Cut(steps[i], "\n")
		result, code := here.Run(t, strings.Fields(strings.TrimPrefix(command, "gitopsctl "))...), "0"
		if i+1 < len(steps) {
			if echoed, ok := strings.CutPrefix(steps[i+1], "echo $?\n"); ok {
				code, i = echoed, i+1
			}
		}
		if strconv.Itoa(result.Code) != code || !elided(shown).MatchString(result.Stderr+result.Stdout) {
			t.Errorf("the page shows exit code %s and\n$ %s\n%s\nbut got %s", code, command, shown, result)
		}
	}
}

// elided matches output as a page shows it: "..." is any text, or any lines if it stands alone.
func elided(shown string) *regexp.Regexp {
	var pattern strings.Builder
	for line := range strings.SplitSeq(shown, "\n") {
		if line == "..." {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*") + `\n`)
		}
	}
	return regexp.MustCompile("^" + pattern.String() + "$")
}
