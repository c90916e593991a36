package status

import (
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
)

const historyLength = 10

// withRecord adds a sync to a history, unless it wrote nothing and ended as the one before did.
// So retries, and commits that are for other units, push out no deployment, failure or approval.
func withRecord(history []api.Record, record api.Record) []api.Record {
	if record.Changes == 0 && len(history) > 0 && history[0].Outcome == record.Outcome {
		// The message of an Unhealthy unit changes as its pods restart.
		if last := history[0]; last.Revision == record.Revision || last.Message == record.Message || record.Outcome == api.Unhealthy {
			return history
		}
	}
	return append([]api.Record{record}, head(history, historyLength-1)...)
}

// formerRefs returns status.formerRefs as it is once a revision has been accepted.
func formerRefs(status *api.GitSyncStatus, accepted api.Accepted) []string {
	before := status.Accepted
	refs := slices.Clone(status.FormerRefs)
	if before.Revision != "" && !plumbing.IsHash(before.Ref) && !slices.Contains(refs, before.Ref) {
		refs = slices.Insert(refs, 0, before.Ref)
	}
	return head(slices.DeleteFunc(refs, func(ref string) bool { return ref == accepted.Ref }), historyLength)
}
