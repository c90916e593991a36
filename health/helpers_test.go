package health_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/related"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// judge assesses the first object of a dump, with the others as its surroundings.
func judge(t *testing.T, dump string, extra ...health.Assessor) health.Result {
	t.Helper()
	snapshot, err := cluster.ReadSnapshot(strings.NewReader(dump))
	if err != nil {
		t.Fatalf("%v in\n%s", err, dump)
	}
	objects, err := snapshot.All()
	if err != nil || len(objects) == 0 {
		t.Fatalf("%d objects, %v, in\n%s", len(objects), err, dump)
	}
	registry, around := health.NewRegistry(extra...), related.Read(t.Context(), snapshot)
	return registry.Explain(registry.Assess(t.Context(), objects[0], now, around), objects[0], now, around)
}

// example is an object at generation 2, and what it should be judged.
type example struct {
	// kind is APIVERSION KIND.
	kind string
	// meta is added to the metadata; body is the other fields, and may go on to further documents.
	meta, body string
	// want is STATUS, with "!" if it is final, and optionally ": " and part of the message.
	want string
}

func (e example) dump() string {
	apiVersion, kind, _ := strings.Cut(e.kind, " ")
	return "apiVersion: " + apiVersion + "\nkind: " + kind +
		"\nmetadata: {name: x, namespace: ns, uid: x, generation: 2, " + e.meta + "}\n" + e.body
}

func check(t *testing.T, examples map[string]example, extra ...health.Assessor) {
	t.Helper()
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			got := judge(t, e.dump(), extra...)
			status := string(got.Status)
			if got.Final {
				status += "!"
			}
			if wantStatus, message, _ := strings.Cut(e.want, ": "); status != wantStatus || !strings.Contains(got.Message, message) {
				t.Errorf("got %s: %s\nwant %s", status, got.Message, e.want)
			}
		})
	}
}

// conditions writes a status from entries of the form TYPE=STATUS[/REASON][@GENERATION].
func conditions(entries ...string) string { return "status: {" + list(entries...) + "}\n" }

func list(entries ...string) string {
	for i, entry := range entries {
		entry, generation, hasGeneration := strings.Cut(entry, "@")
		entry, reason, _ := strings.Cut(entry, "/")
		kind, status, _ := strings.Cut(entry, "=")
		entries[i] = "{type: " + kind + ", status: '" + status + "', reason: '" + reason + "'"
		if hasGeneration {
			entries[i] += ", observedGeneration: " + generation
		}
		entries[i] += "}"
	}
	return "conditions: [" + strings.Join(entries, ", ") + "]"
}

// written is the metadata of an object whose spec was last written at a time of day.
func written(clock string) string {
	return "managedFields: [{manager: a, time: '2026-01-01T" + clock + "Z', fieldsV1: {'f:spec': {}}}]"
}
