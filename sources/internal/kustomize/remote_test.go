package kustomize

import (
	"strings"
	"testing"
)

var remoteForms = map[string]remote{
	"https://example.com/org/repo//a/b?ref=v1&timeout=9": {"https://example.com/org/repo", "v1", "a/b", true},
	"https://example.com/org/repo/a/b?version=v1":        {"https://example.com/org/repo", "v1", "a/b", false},
	"https://example.com/group/sub/repo.git/a":           {"https://example.com/group/sub/repo.git", "", "a", true},
	"https://example.com/org/site.github.io/a":           {"https://example.com/org/site.github.io", "", "a", false},
	"https://example.com/org/project/_git/repo/a":        {"https://example.com/org/project/_git/repo", "", "a", true},
	"git::https://example.com/org/repo":                  {"https://example.com/org/repo", "", "", false},
	"github.com/org/repo/a?ref=main":                     {"https://github.com/org/repo", "main", "a", false},
	"git@example.com:org/repo/a":                         {"git@example.com:org/repo", "", "a", true},
	"ssh://git@example.com:2222/org/repo//a":             {"ssh://git@example.com:2222/org/repo", "", "a", true},
	"file:///srv/git/repo//a":                            {"file:///srv/git/repo", "", "a", true},
}

func TestParseRemote(t *testing.T) {
	for entry, want := range remoteForms {
		if got := parseRemote(entry); !isRemote(entry) || got != want {
			t.Errorf("%s gives %+v, want %+v", entry, got, want)
		}
	}
	for _, entry := range []string{"../base", "web.yaml", "unit@.service", "example.com/a"} {
		if isRemote(entry) {
			t.Errorf("%s is taken for a URL", entry)
		}
	}
}

func FuzzRemoteShowsNoPassword(f *testing.F) {
	for entry := range remoteForms {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		parseRemote(entry)
		if shown := withoutCredentials("https://ci:hunter2@" + entry); strings.Count(shown, "hunter2") > strings.Count(entry, "hunter2") {
			t.Errorf("%q is shown", shown)
		}
	})
}
