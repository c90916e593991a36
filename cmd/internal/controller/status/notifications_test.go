package status

import (
	"testing"

	"k8s.io/utils/clock"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
)

func TestWhichNewMessagesAreNotified(t *testing.T) {
	idle, wrote := api.Record{Outcome: api.Synced}, api.Record{Outcome: api.Synced, Changes: 1}
	superseded := api.Record{Outcome: api.Superseded, Changes: 1}
	for _, test := range []struct {
		name   string
		reason api.Reason
		syncs  []api.Record // since the last notification, oldest first
		want   bool
	}{
		{"a sync that wrote", api.Synced, []api.Record{idle, wrote}, true},
		{"a commit that changed nothing", api.Synced, []api.Record{idle}, false},
		{"one that cut short a sync that wrote", api.Synced, []api.Record{superseded, idle}, true},
		{"another failure", api.Failed, []api.Record{{Outcome: api.Failed}}, true},
		{"bad health", api.Unhealthy, []api.Record{{Outcome: api.Unhealthy, Changes: 1}}, false},
	} {
		w := &writer{clock: clock.RealClock{}}
		for _, record := range test.syncs {
			w.addToHistory(record)
		}
		if got := notifiesOfNewMessage(test.reason, w.unannouncedWrites); got != test.want {
			t.Errorf("%s: got %t, want %t", test.name, got, test.want)
		}
	}
}
