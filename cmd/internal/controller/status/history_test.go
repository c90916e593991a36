package status

import (
	"slices"
	"testing"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
)

func TestWhichSyncsEnterTheHistory(t *testing.T) {
	deployed := api.Record{Revision: "a", Outcome: api.Synced, Changes: 3}
	failed := api.Record{Revision: "a", Outcome: api.Failed, Message: "one"}
	for name, c := range map[string]struct {
		last, next api.Record
		want       bool
	}{
		"a deployment":                  {deployed, api.Record{Revision: "b", Outcome: api.Synced, Changes: 1}, true},
		"a commit for another unit":     {deployed, api.Record{Revision: "b", Outcome: api.Synced}, false},
		"a failure":                     {deployed, failed, true},
		"a recovery":                    {failed, api.Record{Revision: "b", Outcome: api.Synced}, true},
		"a retry":                       {failed, api.Record{Revision: "a", Outcome: api.Failed, Message: "two"}, false},
		"the same failure, on a commit": {failed, api.Record{Revision: "b", Outcome: api.Failed, Message: "one"}, false},
		"another failure":               {failed, api.Record{Revision: "b", Outcome: api.Failed, Message: "two"}, true},
	} {
		if got := len(withRecord([]api.Record{c.last}, c.next)) == 2; got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestFormerRefs(t *testing.T) {
	const commit = "0123456789012345678901234567890123456789"
	var status api.GitSyncStatus
	for _, step := range []struct {
		ref  string
		want []string
	}{{"main", nil}, {"main", nil}, {commit, []string{"main"}}, {"v1", []string{"main"}}, {"main", []string{"v1"}}} {
		accepted := api.Accepted{Ref: step.ref, Revision: commit}
		status.FormerRefs, status.Accepted = formerRefs(&status, accepted), accepted
		if !slices.Equal(status.FormerRefs, step.want) {
			t.Fatalf("at %s: got %q, want %q", step.ref, status.FormerRefs, step.want)
		}
	}
}
