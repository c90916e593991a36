package status

import (
	"testing"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
)

func TestWhichNewMessagesAreNotified(t *testing.T) {
	idle, wrote := api.Record{Outcome: api.Synced}, api.Record{Outcome: api.Synced, Changes: 1}
	superseded := api.Record{Outcome: api.Superseded, Changes: 1}
	for _, test := range []struct {
		name    string
		reason  api.Reason
		history []api.Record // newest first
		want    bool
	}{
		{"a sync that wrote", api.Synced, []api.Record{wrote, idle}, true},
		{"a first sync that did not", api.Synced, []api.Record{idle}, false},
		{"a commit that changed nothing", api.Synced, []api.Record{idle, wrote}, false},
		{"one that cut short a sync that wrote", api.Synced, []api.Record{idle, superseded}, true},
		{"the commit after that", api.Synced, []api.Record{idle, idle, superseded}, false},
		{"another failure", api.Failed, []api.Record{{Outcome: api.Failed}}, true},
		{"bad health", api.Unhealthy, []api.Record{{Outcome: api.Unhealthy, Changes: 1}}, false},
	} {
		if got := notifiesOfNewMessage(test.reason, test.history); got != test.want {
			t.Errorf("%s: got %t, want %t", test.name, got, test.want)
		}
	}
}
