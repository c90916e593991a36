package packaging

import (
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestTheWorkflowsPassActionlint(t *testing.T) {
	lint := clitest.Command{Binary: sandboxtest.Tool(t, "actionlint"), Dir: "../..", Env: []string{"PATH=/usr/bin"}}
	clitest.Want(t, lint.Run(t, ".github/workflows/release.yaml", "examples/ci/github-actions.yaml"), 0)
}
