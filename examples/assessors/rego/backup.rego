# METADATA
# title: Backups
# description: A Backup is healthy once it has as many copies as it asks for.
package gitopsctl.health.backup

kinds := [{"group": "example.com", "kind": "Backup"}]

_made := object.get(input.object, ["status", "copies"], 0)

_count := sprintf("%d of %d copies are made", [_made, input.object.spec.copies])

result := {"status": "Degraded", "reason": "Refused", "message": input.object.status.refusal, "final": true} if {
	input.object.status.refusal
} else := {"status": "Progressing", "reason": "Copying", "message": _count} if {
	_made < input.object.spec.copies
} else := {"status": "Healthy", "reason": "Copied", "message": _count}
