// Package sources_test runs the examples of each kind of source through the binary.
package sources_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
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
