package state

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// A story's lines are "EVENTS => what Next then says".
func TestStories(t *testing.T) {
	for name, c := range map[string]struct {
		settings       Settings
		objects, story []string
	}{
		"nothing to do": {
			objects: []string{"a"},
			story:   []string{"=> Finish"},
		},
		"independent changes go together, and are awaited": {
			objects: []string{"a create progressing", "b create progressing"},
			story:   []string{"=> Write a b", "done a, done b => Wait a b", "health a healthy => Wait b", "health b healthy => Finish"},
		},
		"a dependent waits for health": {
			objects: []string{"db create progressing", "app create after=db"},
			story:   []string{"=> Write db", "done db => Wait db", "health db healthy => Write app", "done app => Finish"},
		},
		"a change that waits holds back only its dependents": {
			objects: []string{"db create progressing", "app create after=db", "x create", "y create after=x", "z create after=y"},
			story:   []string{"=> Write db x", "done db, done x => Write y", "done y => Write z", "done z => Wait db"},
		},
		"the earliest step goes first": {
			objects: []string{"a create progressing", "b create after=a", "x create", "y create after=x", "z create after=y"},
			story:   []string{"=> Write a x", "done a, done x => Write y", "done y, health a healthy => Write b", "done b => Write z"},
		},
		"waves": {
			objects: []string{"a create wave=1 progressing", "b wave=1 progressing", "c create wave=2"},
			story:   []string{"=> Write a", "done a, health a healthy => Wait b", "health b healthy => Write c"},
		},
		"an unchanged object passes on what it waits for": {
			objects: []string{"db create progressing", "cache after=db", "app create after=cache"},
			story:   []string{"=> Write db", "done db => Wait db", "health db healthy => Write app"},
		},
		"a dependency that relapses blocks again": {
			objects: []string{"db", "slow create progressing", "app create after=db after=slow"},
			story:   []string{"done slow, health db progressing, health slow healthy => Wait db", "health db healthy => Write app"},
		},
		"an external object is awaited only by its dependents": {
			objects: []string{"operator external progressing", "app create after=operator"},
			story:   []string{"=> Wait operator", "health operator healthy => Write app", "done app, health operator progressing => Finish"},
		},
		"the deadline ends the waiting, and not the writing": {
			objects: []string{"db create progressing", "app create after=db"},
			story:   []string{"done db, +5m => Wait db", "+1ms => Finish db", "health db healthy => Write app"},
		},
		"an object that cannot recover ends the sync at once": {
			objects: []string{"db create progressing", "app create after=db"},
			story:   []string{"done db, health db lost => Finish db"},
		},
		"after a failure the rest has 10 s from its last progress": {
			objects: []string{"bad create", "a create progressing", "b create progressing"},
			story:   []string{"done a, done b, refuse bad invalid, +9s => Wait a b", "health a healthy, +9s => Wait b", "+1s => Finish b"},
		},
		"an object whose health does not count does not shorten the wait": {
			objects: []string{"ignored skipHealth lost", "unselected excluded lost", "fix update progressing"},
			story:   []string{"done fix, +1m => Wait fix", "health fix healthy => Finish"},
		},
		"a failed write stops its dependents and the deletions": {
			objects: []string{"db create", "app create after=db", "old delete"},
			story:   []string{"refuse db invalid => Finish"},
		},
		"deletions wait for everything to be healthy": {
			objects: []string{"same progressing", "new create", "old delete"},
			story:   []string{"=> Write new", "done new => Wait same", "health same healthy => Write old", "done old => Finish"},
		},
		"a deletion is awaited until the object is gone": {
			objects: []string{"old delete"},
			story:   []string{"=> Write old", "terminating old => Wait old", "done old => Finish"},
		},
		"a budget is deleted first, and its failure stops nothing": {
			objects: []string{"app update", "pdb budget delete"},
			story:   []string{"=> Write pdb", "refuse pdb unavailable => Write app"},
		},
		"a held budget stops nothing": {
			objects: []string{"app update", "pdb budget delete"},
			story:   []string{"gate pdb=hold => Write app"},
		},
		"retries back off": {
			objects: []string{"a create"},
			story: []string{
				"refuse a unavailable, +249ms => Wait", "+1ms => Write a", "refuse a unavailable, +499ms => Wait", "+1ms => Write a",
				"refuse a unavailable, refuse a unavailable, refuse a unavailable, refuse a unavailable, +3999ms => Wait", "+1ms => Write a",
				"+5m, refuse a unavailable => Finish",
			},
		},
		"a held plan waits only for what it wrote": {
			objects: []string{"same progressing", "new create progressing", "risky create"},
			story:   []string{"gate risky=hold => Write new", "done new => Wait new", "health new healthy => Finish"},
		},
		"a wait lasts until the gate lifts it": {
			objects: []string{"a create"},
			story:   []string{"gate a=wait => Wait", "+4m => Wait", "gate => Write a"},
		},
		"a wait lasts no longer than the deadline": {
			objects: []string{"a create"},
			story:   []string{"gate a=wait, +6m => Finish"},
		},
		"a hold that comes part of the way through": {
			objects: []string{"a create", "b create after=a"},
			story:   []string{"done a => Write b", "gate b=hold => Finish"},
		},
		"a disruptive change waits for a workload to roll out": {
			objects: []string{"web workload update progressing", "kernel update disruptive"},
			story:   []string{"=> Write web", "done web, +29s => Wait web", "health web healthy => Write kernel"},
		},
		"a disruptive change waits for a workload for 30 s at most": {
			objects: []string{"web workload update progressing", "kernel update disruptive"},
			story:   []string{"done web, +29s => Wait web", "+1s => Write kernel"},
		},
		"a disruptive change does not wait for other kinds, or for a lost workload": {
			objects: []string{"web workload update lost", "config update progressing", "kernel update disruptive"},
			story:   []string{"done web, done config => Write kernel"},
		},
		"an object is not healthy until its pool has finished": {
			objects: []string{"kernel update disruptive", "app create after=kernel"},
			story:   []string{"done kernel, pool kernel progressing => Wait kernel", "health kernel healthy => Wait kernel", "pool => Write app"},
		},
		"a pool that has failed ends the sync": {
			objects: []string{"kernel update disruptive", "app create after=kernel"},
			story:   []string{"done kernel, pool kernel lost => Finish kernel"},
		},
		"NoWait still waits for dependencies": {
			settings: Settings{NoWait: true},
			objects:  []string{"db create progressing", "app create progressing after=db"},
			story:    []string{"done db => Wait db", "health db healthy => Write app", "done app => Finish"},
		},
		"NoWait leaves a deletion that needs health": {
			settings: Settings{NoWait: true},
			objects:  []string{"new create progressing", "old delete"},
			story:    []string{"done new => Finish", "health new healthy => Write old"},
		},
		"a fix gets past unhealthy dependencies, but not past a CRD": {
			settings: Settings{SkipHealthOfDependencies: true},
			objects:  []string{"db lost", "kind crd create progressing", "fix update after=db", "resource create after=kind"},
			story:    []string{"=> Write kind fix", "done kind, done fix => Wait db kind", "health kind healthy => Write resource"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t, c.settings, c.objects...)
			for _, line := range c.story {
				events, want, _ := strings.Cut(line, "=> ")
				s.do(events)
				if got := s.next(); got != want {
					t.Fatalf("at %q: got %q", line, got)
				}
			}
		})
	}
}

func TestPhases(t *testing.T) {
	for events, want := range map[string]Phase{
		"":                                   Untried,
		"gate a=hold":                        Untried,
		"done a":                             Done,
		"terminating a":                      Terminating,
		"terminating a, unreadable a":        Terminating,
		"terminating a, done a":              Done,
		"interrupt a":                        Interrupted,
		"refuse a invalid":                   Failed,
		"refuse a unavailable":               Retrying,
		"refuse a unavailable, done a":       Done,
		"refuse a unavailable, interrupt a":  Interrupted,
		"refuse a unavailable, giveUp":       Failed,
		"+5m, refuse a unavailable":          Failed,
		"refuse a deadAPI":                   Retrying,
		"refuse a deadAPI, refuse a deadAPI": Failed,

		"refuse a unavailable, gate a=wait, giveUp": Retrying,

		// An object that a write needs may appear while the sync is still making progress.
		"+5m, refuse a notFound":                                   Retrying,
		"refuse a notFound, +14s, refuse a notFound":               Retrying,
		"refuse a notFound, +15s, refuse a notFound":               Failed,
		"refuse a notFound, +14s, done b, +14s, refuse a notFound": Retrying,
	} {
		s := newScript(t, Settings{}, "a delete", "b create")
		s.do(events)
		if got := s.Status(0); got.Phase != want || (got.Err != nil) != (want == Retrying || want == Failed) {
			t.Errorf("%s: got %+v, want %s", events, got, want)
		}
	}
}

func TestATerminatingObjectIsReadLessAndLessOften(t *testing.T) {
	for events, want := range map[string]time.Duration{
		"terminating a":                     250 * time.Millisecond,
		"terminating a, +8s, terminating a": 2 * time.Second,
		"terminating a, +1h, terminating a": 4 * time.Second,
		"terminating a, unreadable a":       4 * time.Second,
	} {
		s := newScript(t, Settings{}, "a delete")
		s.do(events)
		due := s.clock.Now().Add(want)
		if early, onTime := s.DueDeletions(due.Add(-1)), s.DueDeletions(due); len(early) != 0 || len(onTime) != 1 {
			t.Errorf("%s: it is not due after exactly %s", events, want)
		}
	}
}

func TestCause(t *testing.T) {
	for events, want := range map[string]string{
		"":                                     "db",
		"done db":                              "app",
		"done db, health db healthy":           "app",
		"refuse db invalid":                    "db",
		"gate app=hold":                        "app",
		"done db, done app, health app lost":   "app",
		"done db, done app, health db lost":    "db",
		"done db, done app, health db healthy": "",
	} {
		s := newScript(t, Settings{}, "db create progressing", "app create after=db", "old delete")
		s.do(events)
		got := ""
		if node, blocked := s.Cause(s.node("old")); blocked {
			got = s.planned[node].Ref.Name
		}
		if got != want {
			t.Errorf("%s: the deletion waits for %q, want %q", events, got, want)
		}
	}
}

// The machine updates its blockers one event at a time. After any series of events
// they must be what a new machine works out from the objects as they then stand.
func TestUpdatesAgreeWithAFreshStart(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := newScript(t, Settings{NoWait: random.IntN(3) == 0, SkipHealthOfDependencies: random.IntN(5) == 0}, randomObjects(random)...)
		for range 40 {
			s.do(randomEvent(random, s))
			got := s.Next(s.clock.Now())

			fresh := New(s.planned, s.graph, s.settings)
			fresh.objects, fresh.verdict = slices.Clone(s.objects), s.verdict
			fresh.Start(s.lastProgress, s.deadline)
			for node := range fresh.objects {
				fresh.update(node)
			}
			if want := fresh.Next(s.clock.Now()); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
			}
			for node := range s.graph.Len() {
				if got, want := s.worstBlocker(node), worstByWalking(s.Machine, node); got != want {
					t.Fatalf("seed %d: node %d has blocker %d, want %d", seed, node, got, want)
				}
			}
		}
	}
}

// worstByWalking looks at each edge of a node, where the machine keeps counts.
func worstByWalking(m *Machine, node int) blocker {
	worst := none
	for _, edge := range m.graph.Edges(node) {
		found, _ := m.blockerOn(edge.On, edge.Need)
		worst = max(worst, found)
	}
	if worst == unhealthyDependency && m.settings.NoWait && !m.isBarrier(node) && m.planned[node].GoesLast() {
		return permanent
	}
	return worst
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomObjects(random *rand.Rand) []string {
	objects := make([]string, 12)
	for i := range objects {
		objects[i] = fmt.Sprintf("o%d wave=%d %s %s %s", i, i/5, pick(random, "", "create", "update", "update disruptive", "delete"),
			pick(random, "", "workload", "budget"), pick(random, "", "", "progressing"))
		if i > 0 && random.IntN(2) == 0 {
			objects[i] += fmt.Sprintf(" after=o%d", random.IntN(i))
		}
	}
	return objects
}

func randomEvent(random *rand.Rand, s *script) string {
	if batch := s.Next(s.clock.Now()).Batch; len(batch) > 0 && random.IntN(2) == 0 {
		return fmt.Sprintf(pick(random, "done o%d", "done o%d", "terminating o%d", "refuse o%d unavailable", "refuse o%d invalid"), batch[0])
	}
	node := random.IntN(len(s.objects))
	if s.Pending(node) && random.IntN(3) == 0 {
		return fmt.Sprintf(pick(random, "gate o%d=hold", "gate o%d=wait"), node)
	}
	return strings.ReplaceAll(pick(random, "health N healthy", "health N healthy", "health N progressing", "health N lost", "pool N progressing", "pool", "gate", "+11s"),
		"N", fmt.Sprint("o", node))
}

// The time for each step should be the same for every length of chain.
func BenchmarkChain(b *testing.B) {
	for _, length := range []int{100, 1000, 10000} {
		objects := []string{"old delete", "o0 create progressing"}
		for i := 1; i < length; i++ {
			objects = append(objects, fmt.Sprintf("o%d create progressing after=o%d", i, i-1))
		}
		s := newScript(b, Settings{}, objects...)
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			now := s.clock.Now()
			for b.Loop() {
				m := New(s.planned, s.graph, s.settings)
				m.Start(now, s.deadline)
				for next := m.Next(now); next.Action != Finish; next = m.Next(now) {
					for _, node := range next.Batch {
						m.Completed(node, now)
					}
					for _, node := range next.Awaited {
						m.SetHealth(node, testHealth["healthy"], now)
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*length), "ns/step")
		})
	}
}
