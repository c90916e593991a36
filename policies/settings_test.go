package policies_test

import (
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/policies"
)

func TestLevels(t *testing.T) {
	const both, advice = "hold contains \"h\"\nwarn contains \"w\"", `warn contains "w"`
	for _, tc := range []struct {
		rules, level string
		want         []string
	}{
		{both, "deny", []string{"deny gates.g [] h", "warn gates.g [] w"}},
		{both, "warn", []string{"warn gates.g [] h", "warn gates.g [] w"}},
		{both, "off", nil},
		{both, `"off"`, nil},
		{advice, "wait", []string{"wait gates.g [] w"}},
	} {
		wantFindings(t, load(t, withSettings(withGate(tc.rules), "levels: {gates.g: "+tc.level+"}")), sample(), tc.want...)
	}
}

func TestExceptions(t *testing.T) {
	const (
		onPlan, onWeb             = "deny gates.g [] plan", "deny gates.g [Deployment shop/web] web"
		planExcepted, webExcepted = "warn gates.g [] plan (why)", "warn gates.g [Deployment shop/web] web (why)"
	)
	gate := withGate("deny contains \"plan\"\ndeny contains {\"msg\": \"web\", \"object\": input.changes[0].object}")
	for fields, want := range map[string][]string{
		`policy: gates.g`: {planExcepted, webExcepted},
		`policy: gates.g, object: {kind: Deployment, name: "w*"}`: {onPlan, webExcepted},
		`policy: gates.g, object: {name: "*"}`:                    {onPlan, webExcepted},
		`policy: gates.g, object: {name: web, namespace: blog}`:   {onPlan, onWeb},
		`policy: builtin.dead_node`:                               {onPlan, onWeb},
		`policy: gates.g, expires: 2030-06-02`:                    {planExcepted, webExcepted},
		`policy: gates.g, expires: 2030-06-01`:                    {onPlan, onWeb},
		`policy: gates.g, expires: "2030-06-01T14:00:00+02:00"`:   {onPlan, onWeb},
	} {
		t.Run(fields, func(t *testing.T) {
			wantFindings(t, load(t, withSettings(gate, "exceptions: [{reason: why, "+fields+"}]")), sample(), want...)
		})
	}
}

func TestMaintenanceWindowsComeFromTheSettings(t *testing.T) {
	set := load(t, withSettings(policies.Options{},
		`maintenance: {appliesTo: all, windows: [{days: [Sunday], start: 01:00, end: 03:00, timeZone: Pacific/Auckland}]}`))
	input := sample() // midnight in Auckland
	wantFindings(t, set, input,
		"wait builtin.maintenance_window [Deployment shop/web] waiting for a maintenance window: Sunday 01:00-03:00 Pacific/Auckland")
	input.Now = input.Now.Add(time.Hour)
	wantFindings(t, set, input)
}

func TestBadSettingsDoNotLoad(t *testing.T) {
	window := func(fields string) string { return "maintenance: {windows: [{" + fields + "}]}" }
	for text, want := range map[string]string{
		`level: {}`:                                 `"settings.level"`,
		`Levels: {}`:                                `"settings.Levels"`,
		`levels: {builtin.dead_node: block}`:        "d/settings.yaml",
		`levels: {builtin.dead_node: null}`:         "is not a level",
		`levels: {dead_node: deny}`:                 "builtin.dead_node",
		`exceptions: [{policy: builtin.dead_node}]`: "give a reason",
		`exceptions: [{reason: r}]`:                 "name the policy",
		`exceptions: [{policy: nope, reason: r}]`:   `"nope", which is not loaded`,
		`exceptions: [{policy: builtin.dead_node, reason: r, objects: {}}]`:         "objects",
		`exceptions: [{policy: builtin.dead_node, reason: r, object: {name: "["}}]`: "not a valid pattern",
		`exceptions: [{policy: builtin.dead_node, reason: r, expires: 1/2/2030}]`:   "is not a date",
		`maintenance: {appliesTo: reboots}`:                                         "disruptions or all",
		window(`days: [Sat], start: "01:00", end: "02:00", timeZone: UTC`):          "write it in full",
		window(`start: "01:00", end: "02:00", timeZone: UTC`):                       "list the days",
		window(`days: [Monday], start: "1:00", end: "02:00", timeZone: UTC`):        "start is",
		window(`days: [Monday], start: "01:00", end: "25:00", timeZone: UTC`):       "end is",
		window(`days: [Monday], start: "01:00", end: "01:00", timeZone: UTC`):       "the same",
		window(`days: [Monday], start: "01:00", end: "02:00"`):                      "timeZone",
		window(`days: [Monday], start: "01:00", end: "02:00", timeZone: Mars/Base`): "Mars/Base",
	} {
		t.Run(text, func(t *testing.T) {
			_, err := policies.Load(t.Context(), withSettings(policies.Options{}, text))
			wantError(t, err, want)
		})
	}
}
