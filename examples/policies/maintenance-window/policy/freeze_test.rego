package gitopsctl.gates.freeze_test

import data.gitopsctl.gates.freeze

_waits(now, changes) := waits if {
	waits := freeze.wait with input as {"now": now, "changes": changes}
		with data.freezes as [{"name": "sale", "from": "2030-11-25T00:00:00+01:00", "until": "2030-11-26T00:00:00Z"}]
}

test_inside_a_freeze if {
	_waits("2030-11-24T23:00:00Z", [{"done": false}]) == {"changes are frozen for the sale, until 2030-11-26T00:00:00Z"}
}

test_before_and_after if {
	_waits("2030-11-24T22:59:59Z", [{"done": false}]) == set()
	_waits("2030-11-26T00:00:00Z", [{"done": false}]) == set()
}

test_nothing_left_to_change if _waits("2030-11-25T12:00:00Z", [{"done": true}]) == set()
