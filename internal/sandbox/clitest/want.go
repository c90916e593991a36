package clitest

import (
	"encoding/json"
	"strings"
	"testing"
)

// Want ends the test unless a run has the exit code, and fails it unless the output has each part.
func Want(t testing.TB, result Result, code int, parts ...string) Result {
	t.Helper()
	if result.Code != code {
		t.Fatalf("want exit code %d, got %s", code, result)
	}
	WantIn(t, result.Output(), parts...)
	return result
}

// WantIn fails the test unless text has each part.
func WantIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// JSON decodes the standard output of a run.
func JSON[T any](t testing.TB, result Result) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &value); err != nil {
		t.Fatalf("%v: %s", err, result)
	}
	return value
}
