package gitopsctl.gates.guarded

hold contains {"msg": "guarded", "object": change.object} if {
	some change in input.changes
	startswith(change.object.name, "guarded")
}
