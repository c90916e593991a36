package gitrepo

import "testing"

func TestSameRepository(t *testing.T) {
	const fleet = "https://git.invalid/team/fleet"
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{fleet, "git@git.invalid:Team/Fleet.git", true},
		{fleet, "ssh://git@git.invalid:2222/team/fleet", true},
		{fleet, "ssh://git@ssh.git.invalid:443/team/fleet.git", true},
		{fleet, "https://bot:token@git.invalid:443/team/fleet.git/", true},
		{"https://org@dev.azure.com/org/project/_git/fleet", "git@ssh.dev.azure.com:v3/org/project/fleet", true},
		{"https://git.invalid/scm/team/fleet.git", "ssh://git@git.invalid:7999/team/fleet.git", true},
		{"/srv/fleet.git", "file:///srv/fleet", true},
		{fleet, fleet + "-2", false},
		{fleet, "https://other.invalid/team/fleet", false},
		{"http://127.0.0.1:3000/fleet", "http://127.0.0.1:3001/fleet", false},
	} {
		if SameRepository(c.a, c.b) != c.want || SameRepository(c.b, c.a) != c.want {
			t.Errorf("%s and %s: want %v", c.a, c.b, c.want)
		}
	}
}
