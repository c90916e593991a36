# METADATA
# title: No changes during a freeze
package gitopsctl.gates.freeze

# A finding that names no object stops the whole plan.
wait contains sprintf("changes are frozen for the %s, until %s", [freeze.name, freeze.until]) if {
	some freeze in data.freezes
	now := time.parse_rfc3339_ns(input.now)
	time.parse_rfc3339_ns(freeze.from) <= now
	now < time.parse_rfc3339_ns(freeze.until)

	some change in input.changes
	not change.done
}
