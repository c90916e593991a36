package policy_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

func TestABrokenPolicyAppliesNothing(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ file, content, want string }{
		"no Rego":     {"notes.txt", "", "holds no Rego"},
		"compile":     {"g.rego", gate(`deny contains input.revison`), "policy/g.rego:3"},
		"run time":    {"g.rego", gate(`warn contains "x" if to_number(input.changes[0].action)`), "to_number"},
		"wrong shape": {"g.rego", gate(`warn contains 7`), "wrong shape"},
		"order":       {"g.rego", gate(`order contains 7`), "wrong shape"},
		"disruptor":   {"d.rego", "package gitopsctl.disruptors.d\nkinds := [{\"group\": \"\", \"kind\": \"*\"}]\nresult := 7", "wrong shape"},
		"endless": {"g.rego", gate(`order contains 7 if { r := numbers.range(1, 9999); some a in r; some b in r; some c in r; a + b + c == 0 }`),
			"ran out of time"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUnit(t, files{"manifests/all.yaml": configMaps("a"), "policy/" + tc.file: tc.content})
			args := []string{"-p", "policy"}
			if name == "endless" {
				args = append(args, "--policy-timeout", "100ms")
			}
			clitest.WantIn(t, u.run(1, "sync", args...).Output(), tc.want)
			u.wantLive("configmaps")
		})
	}
}

func TestPoliciesSeeNoSecretValue(t *testing.T) {
	t.Parallel()
	secret := func(value string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: " + value + "}}"
	}
	// Reversed, a value would get past any scrubbing of the output.
	const show, kinds = "print(strings.reverse(json.marshal(input)))", `kinds := [{"group": "", "kind": "Secret"}]` + "\n"
	u := newUnit(t, files{
		"manifests/db.yaml":     secret("first-password"),
		"policy/gate.rego":      gate(`warn contains "x" if ` + show),
		"policy/main.rego":      "package main\nwarn contains \"x\" if " + show,
		"policy/assessor.rego":  "package gitopsctl.health.h\n" + kinds + `result := {"status": "Healthy"} if ` + show,
		"policy/disruptor.rego": "package gitopsctl.disruptors.d\n" + kinds + `result := {"action": "none"} if ` + show,
	})
	u.run(0, "sync")
	u.write(files{"manifests/db.yaml": secret("second-password")})

	seen := u.run(0, "policy input").Stdout
	result := u.run(0, "sync", "-p", "policy", "--explain")
	for _, file := range []string{"gate", "main", "assessor", "disruptor"} {
		clitest.WantIn(t, result.Output(), "policy/"+file+".rego:")
	}
	reversed := []byte(result.Stderr)
	slices.Reverse(reversed)
	seen += string(reversed)
	if !strings.Contains(seen, `"password":"(secret, changed)"`) {
		t.Errorf("no policy saw that the password changed:\n%s", seen)
	}
	for _, value := range []string{"first-password", "second-password"} {
		if strings.Contains(seen, value) || strings.Contains(seen, base64.StdEncoding.EncodeToString([]byte(value))) {
			t.Errorf("a policy saw %s:\n%s", value, seen)
		}
	}
}

func TestABrokenAssessorGivesUnknownAndNamesItself(t *testing.T) {
	t.Parallel()
	u := newUnit(t, files{
		"manifests/all.yaml": configMaps("a"),
		"policy/h.rego":      "package gitopsctl.health.odd\nkinds := [{\"group\": \"\", \"kind\": \"ConfigMap\"}]\nresult := {\"staus\": \"Healthy\"}",
	})
	clitest.WantIn(t, u.run(5, "sync", "-p", "policy", "--timeout", "2s").Output(), "Unknown", "health.odd", "staus")
}

func TestAnEndlessAssessorCostsItsTimeLimitOnce(t *testing.T) {
	t.Parallel()
	here := clitest.Command{Dir: clitest.Files(t, files{
		"dump.yaml": configMaps(strings.Fields("c0 c1 c2 c3 c4 c5 c6 c7 c8 c9")...),
		"h.rego": `package gitopsctl.health.slow
kinds := [{"group": "", "kind": "ConfigMap"}]
result := {} if { r := numbers.range(1, 9999); some a in r; some b in r; some c in r; a + b + c == 0 }`,
	})}
	result := here.Run(t, "health", "-f", "dump.yaml", "-p", "h.rego", "--policy-timeout", "1s")
	clitest.Want(t, result, 5, "health.slow", "ran out of time after 1s", "not asked again")
}
