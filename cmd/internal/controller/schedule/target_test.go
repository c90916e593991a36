package schedule

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/api"
	"github.com/gitopsctl/gitopsctl/cmd/internal/controller/events"
	"github.com/gitopsctl/gitopsctl/engine/plan"
)

func describeTarget(target Target) string {
	if target.Blocker == nil {
		return target.Commit
	}
	return fmt.Sprintf("%s %v", target.Commit, *target.Blocker)
}

func editedUnit(t *testing.T) State {
	return play(t, syncedUnit(t), step{sec, SpecRead{Generation: 2, Interval: time.Minute}, ""})
}

func TestTarget(t *testing.T) {
	down := errors.New("git is down")
	relisted := play(t, editedUnit(t), step{sec, Listed{}, ""})
	for name, test := range map[string]struct {
		state State
		head  Head
		want  string
	}{
		"the newest commit":              {syncedUnit(t), Head{Commit: "c2"}, "c2"},
		"no answer yet":                  {syncedUnit(t), Head{Stale: true}, ""},
		"a stale answer":                 {relisted, Head{Commit: "c2", Stale: true}, "c2"},
		"a stale answer after an edit":   {editedUnit(t), Head{Commit: "c2", Stale: true}, ""},
		"a fresh answer after an edit":   {editedUnit(t), Head{Commit: "c2"}, "c2"},
		"git is down":                    {syncedUnit(t), Head{URL: "url", Err: down}, "c1 {SourceUnavailable git is down; still enforcing c1}"},
		"git is down, after a new URL":   {syncedUnit(t), Head{URL: "other", Err: down}, " {SourceUnavailable git is down}"},
		"git is down, after a new ref":   {syncedUnit(t), Head{URL: "url", Ref: "other", Err: down}, " {SourceUnavailable git is down}"},
		"git is down, before any commit": {queuedUnit(t), Head{URL: "url", Err: down}, " {SourceUnavailable git is down}"},
	} {
		if got := describeTarget(test.state.Target(test.head)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestEditsAndRequestsMakeListingsStale(t *testing.T) {
	s := editedUnit(t)
	for _, test := range []struct {
		step step
		want time.Duration
	}{
		{step{2 * sec, SpecRead{Generation: 2}, ""}, sec},
		{step{3 * sec, SpecRead{Generation: 2, Request: "now"}, ""}, 3 * sec},
		{step{4 * sec, SpecRead{Generation: 2, Request: "now"}, ""}, 3 * sec},
	} {
		if s = play(t, s, test.step); s.ListAfter().Sub(epoch) != test.want {
			t.Errorf("at %v: got %v, want %v", test.step.at, s.ListAfter().Sub(epoch), test.want)
		}
	}
}

func TestDependenciesHoldBackOnlyWhatIsNew(t *testing.T) {
	notReady := events.Blocker{Reason: api.DependencyNotReady, Message: "waiting"}
	for name, test := range map[string]struct {
		state   State
		commit  string
		blocker events.Blocker
		want    string
	}{
		"the accepted commit":              {syncedUnit(t), "c1", notReady, "c1"},
		"a new commit":                     {syncedUnit(t), "c2", notReady, "c1 {DependencyNotReady waiting; still enforcing c1}"},
		"a new commit, and a cycle":        {syncedUnit(t), "c2", events.Blocker{Reason: api.InvalidSpec, Message: "cycle"}, " {InvalidSpec cycle}"},
		"a new commit after a partial one": {unhealthyUnit(t), "c2", notReady, " {DependencyNotReady waiting}"},
		"a new spec":                       {editedUnit(t), "c1", notReady, " {DependencyNotReady waiting}"},
	} {
		target := Target{Commit: test.commit}
		if test.state.NeedsDependencies(test.commit) {
			target = test.state.HeldBack(test.blocker)
		}
		if got := describeTarget(target); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWhichDependenciesBlock(t *testing.T) {
	for dependency, want := range map[Dependency]string{
		{}:             "does not exist",
		{Exists: true}: "is not Ready",
		{Exists: true, Ready: true, SameRef: true, Commit: "c1"}: "is not at c2 yet",
		{Exists: true, Ready: true, SameRef: true, Commit: "c2"}: "",
		{Exists: true, Ready: true, Commit: "c1"}:                "",
	} {
		dependency.Name = plan.Unit{Namespace: "shop", Name: "base"}
		got := dependency.Blocks("c2")
		if (got == nil) != (want == "") || got != nil && got.Message != "waiting for GitSync shop/base, which "+want {
			t.Errorf("%+v: got %v, want %q", dependency, got, want)
		}
	}
}

func TestObjectsAreDeletedOnlyOnceTheDeletionIsSynced(t *testing.T) {
	for _, test := range []struct {
		commit string
		reason api.Reason
		want   bool
	}{{"c1", api.Synced, false}, {DeletionCommit, api.Held, false}, {DeletionCommit, api.Synced, true}} {
		if got := play(t, workingUnit(t), step{0, concluded(test.commit, test.reason), ""}).ObjectsDeleted(); got != test.want {
			t.Errorf("%s at %s: got %t", test.reason, test.commit, got)
		}
	}
}
