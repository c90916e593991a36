// Package sops_test runs the binary on files that the stock sops encrypted. Vault
// is the real program. The clouds' key services are stand-ins on loopback.
package sops_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const (
	password = "correct-horse"
	secret   = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: " + password + "\n"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ageKey returns the text of a key file of the repository's, and its public key.
func ageKey(t *testing.T, path string) (key, recipient string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", path))
	check(t, err)
	return string(data), regexp.MustCompile(`age1\w+`).FindString(string(data))
}

// stockSOPS runs sops on a file of the given name and content, and returns what it prints.
func stockSOPS(t *testing.T, env []string, name, content string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), sandboxtest.Tool(t, "sops"), append(args, name)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = clitest.Files(t, map[string]string{name: content}), &stderr
	cmd.Env = append([]string{"HOME=" + cmd.Dir, "SOPS_DISABLE_VERSION_CHECK=1"}, env...)
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("sops %s: %v\n%s", args, err, &stderr)
	}
	return string(output)
}

// withRule returns the arguments that make sops encrypt by a creation rule.
func withRule(t *testing.T, rule string) []string {
	t.Helper()
	dir := clitest.Files(t, map[string]string{"sops.yaml": "creation_rules: [{" + rule + "}]"})
	return []string{"--config", filepath.Join(dir, "sops.yaml"), "--encrypt"}
}

// keyFlags writes key files, and returns the flags that give them.
func keyFlags(t *testing.T, keys map[string]string) (flags []string) {
	t.Helper()
	dir := clitest.Files(t, keys)
	for name := range keys {
		flags = append(flags, "--decryption-key", filepath.Join(dir, name))
	}
	return flags
}

// render runs render --decrypt on files.
func render(t *testing.T, env []string, files, keys map[string]string) clitest.Result {
	t.Helper()
	args := append([]string{"render", clitest.Files(t, files), "--decrypt", "-o", "json"}, keyFlags(t, keys)...)
	return clitest.Command{Env: env}.Run(t, args...)
}

func wantDecrypted(t *testing.T, result clitest.Result) {
	t.Helper()
	if result.Code != 0 || !strings.Contains(result.Stdout, password) || result.Stderr != "" {
		t.Errorf("want the password and no message, got %s", result)
	}
}

func wantPlaceholder(t *testing.T, result clitest.Result, messages ...string) {
	t.Helper()
	if result.Code != 0 || !strings.Contains(result.Stdout, `"password": "encrypted`) {
		t.Errorf("want a placeholder, got %s", result)
	}
	clitest.WantIn(t, result.Stderr, messages...)
}
