package gitopsctl.builtin.maintenance_window_test

import data.gitopsctl.builtin.maintenance_window

_night := {"days": ["Saturday"], "start": "22:00", "end": "04:00", "timeZone": "Europe/Berlin"}

_day := {"days": ["Monday"], "start": "09:00", "end": "24:00", "timeZone": "Asia/Kolkata"}

_waiting(maintenance, now) := names if {
	plan := {
		"now": now,
		"changes": [
			{"object": "kernel", "done": false},
			{"object": "web", "done": false},
			{"object": "written", "done": true},
		],
		"forecast": {"disruptions": [{"object": "kernel", "action": "reboot"}, {"object": "written", "action": "reboot"}]},
	}
	names := {wait.object | some wait in maintenance_window.wait} with input as plan
		with data.gitopsctl.settings.maintenance as maintenance
}

test_open[name] if {
	some name, now in {
		"as it opens, in summer": "2030-06-01T20:00:00Z",
		"as it opens, in winter": "2030-01-05T21:00:00Z",
		"past midnight": "2030-06-02T01:59:59Z",
		"the night that the clocks go back": "2030-10-27T02:59:00Z",
		"the second window": "2030-06-03T03:30:00Z",
		"its last minute": "2030-06-03T18:29:00Z",
	}
	_waiting({"windows": [_night, _day]}, now) == set()
}

test_closed[name] if {
	some name, now in {
		"just before": "2030-06-01T19:59:59Z",
		"summer's hour, in winter": "2030-01-05T20:00:00Z",
		"as it closes": "2030-06-02T02:00:00Z",
		"early on the day that it opens": "2030-06-01T01:00:00Z",
		"late on the day that it closes": "2030-06-02T21:00:00Z",
		"after the second window": "2030-06-03T18:30:00Z",
	}
	_waiting({"windows": [_night, _day]}, now) == {"kernel"}
}

test_all_changes if _waiting({"appliesTo": "all", "windows": [_night]}, "2030-06-01T12:00:00Z") == {"kernel", "web"}

test_no_windows if _waiting({}, "2030-06-01T12:00:00Z") == set()
