# METADATA
# title: Kinds that never report
# description: Their CRDs declare a status that no controller writes, so they are healthy once they exist.
package gitopsctl.health.no_status

kinds := [{"group": "example.com", "kind": "BackupPolicy"}]

result := {"status": "Healthy", "reason": "Exists", "message": "exists"}
