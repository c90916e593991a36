package mirror

import "testing"

func TestFind(t *testing.T) {
	rules := Rules{Mirrors: []Mirror{
		{"https://git.invalid/team/fleet", "/fleet"},
		{"https://git.invalid/", "https://proxy.invalid/git"},
		{"oci://registry.invalid", "file:///charts/"},
		{"git@git.invalid:", "ssh://git@proxy.invalid/"},
	}}
	for url, want := range map[string]Place{
		"https://other.invalid/a":                     {URL: "https://other.invalid/a"},
		"https://git.invalid/team/app":                {URL: "https://proxy.invalid/git/team/app"},
		"https://git.invalid":                         {URL: "https://proxy.invalid/git"},
		"https://git.invalid/team/fleet":              {Path: "/fleet"},
		"https://git.invalid/team/fleet/a.yaml?v=1":   {Path: "/fleet/a.yaml"},
		"oci://registry.invalid/team/chart":           {Path: "/charts/team/chart"},
		"git@git.invalid:team/app.git":                {URL: "ssh://git@proxy.invalid/team/app.git"},
		"https://git.invalid/team/fleet/../../etc":    {},
		`oci://registry.invalid/team\..\..\elsewhere`: {},
	} {
		if got, err := rules.Find(url); got != want || (err != nil) != (want == Place{}) {
			t.Errorf("%s: got %+v and %v, want %+v", url, got, err, want)
		}
	}
}
