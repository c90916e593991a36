// Package sources_test runs the examples of each kind of source through the binary.
package sources_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.MainWith(m, sandbox.Options{NoControllers: true}) }

func example(path string) string { return filepath.Join("..", "..", "examples", path) }

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// want checks a run's exit code and that its output has each of the parts, and returns that output.
func want(t *testing.T, result clitest.Result, code int, parts ...string) string {
	t.Helper()
	if result.Code != code {
		t.Fatalf("want exit code %d, got %s", code, result)
	}
	output := result.Stdout + result.Stderr
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is missing from %s", part, result)
		}
	}
	return output
}
