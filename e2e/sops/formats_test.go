package sops_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

type rendered struct {
	Items []struct {
		Metadata struct{ Name string }
		Data     map[string][]byte
	}
}

func TestAGeneratorsFileDecryptsAsWithTheStockTool(t *testing.T) {
	t.Parallel()
	key, recipient := ageKey(t, "sources/testdata/sops/test.agekey")
	const scalars = "whole: 2.0\nratio: 1.50\nhuge: 1e21\noctal: 0o17\nat: 2024-01-02T03:04:05.5+01:00\nday: 2024-01-02\n" +
		"quoted: '2024-01-02'\nword: 'yes'\nnothing:\nblank: ''\nlist: []\nmap: {}\nlines: |\n  one\n  two\n"
	for _, c := range []struct{ name, content, rule string }{
		{"scalars.yaml", scalars, ""},
		{"clear.yaml", scalars + "hidden: x\n", "encrypted_regex: ^hidden$"},
		{"partial-mac.yaml", scalars, "encrypted_regex: ^(at|whole)$, mac_only_encrypted: true"},
		{"scalars.json", `{"whole": 2.0, "huge": 1e21, "big": 9007199254740993, "text": "<é>", "at": "2024-01-02T03:04:05Z", "none": null, "list": [], "map": {}}`, ""},
		{"clear.json", `{"whole": 2.0, "huge": 1e21, "big": 9007199254740993, "text": "<é😀>", "at": "2024-01-02T03:04:05Z", "hidden": "x"}`, "encrypted_regex: ^hidden$"},
		{"empty-document.yaml", "a: 1\n---\n---\nb: 2\n---\n", ""},
		{"empty.yaml", "{}\n", ""},
		{"crlf.env", "A=one\r\nEMPTY=\r\nB_unencrypted=two\r\n", ""},
		{"lines.env", "A=one\\ntwo\nB=x=y\nEMPTY=\n", ""},
		{"binary.bin", "\x00\xff\r\n", ""},
		{"one-group.yaml", "a: 1\n", "shamir_threshold: 2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			encrypted := stockSOPS(t, nil, c.name, c.content, withRule(t, "key_groups: [{age: ["+recipient+"]}], "+c.rule)...)
			want := stockSOPS(t, []string{"SOPS_AGE_KEY=" + key}, c.name, encrypted, "--decrypt")
			files := map[string]string{c.name: encrypted, "kustomization.yaml": "secretGenerator: [{name: a, files: [" + c.name + "]}]"}
			result := clitest.Want(t, render(t, nil, files, map[string]string{"a.agekey": key}), 0)
			if got := string(clitest.JSON[rendered](t, result).Items[0].Data[c.name]); got != want {
				t.Errorf("got:\n%q\nsops gives:\n%q", got, want)
			}
		})
	}
}

func TestACRLFDotenvFileGivesVariables(t *testing.T) {
	t.Parallel()
	key, recipient := ageKey(t, "sources/testdata/sops/test.agekey")
	encrypt := func(content string) string {
		return stockSOPS(t, nil, "a.env", content, "--encrypt", "--age", recipient)
	}
	const content = "# a comment\nA=one\nB_unencrypted=two\n"
	crlf := strings.NewReplacer("\n", "\r\n")
	for when, encrypted := range map[string]string{"before": encrypt(crlf.Replace(content)), "after": crlf.Replace(encrypt(content))} {
		files := map[string]string{"a.env": encrypted, "kustomization.yaml": "secretGenerator: [{name: a, envs: [a.env]}]"}
		data := clitest.JSON[rendered](t, clitest.Want(t, render(t, nil, files, map[string]string{"a.agekey": key}), 0)).Items[0].Data
		if len(data) != 2 || string(data["A"]) != "one" || string(data["B_unencrypted"]) != "two" {
			t.Errorf("with CRLF from %s the encryption, got %q", when, data)
		}
	}
}

func TestEmptyDocumentsGiveNoObjects(t *testing.T) {
	t.Parallel()
	key, recipient := ageKey(t, "sources/testdata/sops/test.agekey")
	encrypt := func(content string) string {
		return stockSOPS(t, nil, "s.yaml", content, "--encrypt", "--age", recipient, "--encrypted-regex", "^stringData$")
	}
	second := strings.Replace(secret, "name: db", "name: second", 1)
	for name, encrypted := range map[string]string{
		"empty":        encrypt("---\n---\n" + secret + "---\n---\n" + second + "---\n"),
		"comment-only": encrypt(secret + "---\n# nothing here\n---\n" + second + "---\n# nor here\n"),
		"added later":  strings.Replace(encrypt(secret+"---\n"+second), "\n---\n", "\n---\n# nothing here\n---\n", 1),
	} {
		stockSOPS(t, []string{"SOPS_AGE_KEY=" + key}, "s.yaml", encrypted, "--decrypt")
		for _, keys := range []map[string]string{{"a.agekey": key}, nil} {
			result := clitest.Want(t, render(t, nil, map[string]string{"s.yaml": encrypted}, keys), 0)
			if items := clitest.JSON[rendered](t, result).Items; len(items) != 2 || strings.Contains(result.Stdout, password) != (keys != nil) {
				t.Errorf("%s: got %s", name, result)
			}
		}
	}
}

func TestSeveralKeysOnOneLineOfTheVariable(t *testing.T) {
	t.Parallel()
	key, recipient := ageKey(t, "sources/testdata/sops/test.agekey")
	other, _ := ageKey(t, "examples/sops/example.agekey")
	private := regexp.MustCompile(`AGE-SECRET-KEY-\w+`)
	env := []string{"SOPS_AGE_KEY=" + private.FindString(other) + " " + private.FindString(key)}
	encrypted := stockSOPS(t, nil, "s.yaml", secret, "--encrypt", "--age", recipient)
	clitest.WantIn(t, stockSOPS(t, env, "s.yaml", encrypted, "--decrypt"), password)
	wantDecrypted(t, render(t, env, map[string]string{"s.yaml": encrypted}, nil))
}
