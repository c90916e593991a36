# METADATA
# title: Disruption waits for a maintenance window
# description: >-
#   Outside the windows of gitopsctl.settings.maintenance, makes the changes that disrupt nodes wait,
#   or all changes with appliesTo set to all. With no windows it does nothing.
package gitopsctl.builtin.maintenance_window

import data.gitopsctl.builtin.lib

wait contains {"msg": _message, "object": ref} if {
	count(_maintenance.windows) > 0
	not _is_open
	some ref in _confined
}

_maintenance := data.gitopsctl.settings.maintenance

_confined := refs if {
	_maintenance.appliesTo == "all"
	refs := {change.object | some change in input.changes; not change.done}
} else := {disruption.object | some disruption in lib.pending_disruptions}

_is_open if {
	some window in _maintenance.windows
	now := [time.parse_rfc3339_ns(input.now), window.timeZone]
	[hour, minute, _] := time.clock(now)
	_covers(window, time.weekday(now), sprintf("%02d:%02d", [hour, minute]))
}

# Times are HH:MM, which compare as text does.
_covers(window, day, clock) if {
	day in window.days
	window.start <= clock
	clock < window.end
}

# A window that passes midnight belongs to the day on which it opens.
_covers(window, day, clock) if {
	window.end < window.start
	day in window.days
	window.start <= clock
}

_covers(window, day, clock) if {
	window.end < window.start
	_day_before[day] in window.days
	clock < window.end
}

_day_before := {
	"Monday": "Sunday", "Tuesday": "Monday", "Wednesday": "Tuesday", "Thursday": "Wednesday",
	"Friday": "Thursday", "Saturday": "Friday", "Sunday": "Saturday",
}

_message := sprintf("waiting for a maintenance window: %s", [concat("; ", [text |
	some window in _maintenance.windows
	text := sprintf("%s %s-%s %s", [concat(", ", window.days), window.start, window.end, window.timeZone])
])])
