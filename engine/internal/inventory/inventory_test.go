package inventory

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.MainWith(m, sandbox.Options{NoControllers: true}) }

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestFiftyThousandEntries(t *testing.T) {
	c := sandboxtest.Shared(t)
	client, unit := must(cluster.Connect(c.Config))(t), plan.Unit{Namespace: c.Namespace(t), Name: "big"}
	parts := func() int {
		return len(strings.Fields(c.Kubectl(t, "get", "cm,secret", "-n", unit.Namespace, "-l", label, "-o", "name")))
	}
	inv, random := New(unit), rand.New(rand.NewPCG(1, 2))
	fill := func() {
		for i := range 50_000 {
			noise := fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
			inv.Set(plan.Ref{Group: "apps", Kind: "Deployment", Namespace: fmt.Sprint("team-", i/50), Name: fmt.Sprint("app-", i)},
				Entry{UID: types.UID(noise), Desired: inv.Hash(false, []byte(noise)), Seal: inv.Hash(true, []byte(noise))})
		}
	}
	for range 2 {
		fill()
		if err := inv.Save(t.Context(), client); err != nil {
			t.Fatal(err)
		}
		if shards := len(inv.head.Shards); shards < 2 || parts() != 2*shards+1 {
			t.Fatalf("there are %d parts for two copies of %d shards, and a key", parts(), shards)
		}
	}
	loaded := must(Load(t.Context(), client, unit))(t)
	if !maps.Equal(loaded.entries, inv.entries) || loaded.Hash(true, nil) != inv.Hash(true, nil) {
		t.Error("it did not load as it was saved")
	}

	c.Kubectl(t, "patch", "cm", "-n", unit.Namespace, primary.shard(unit, inv.head.Shards[1]), "-p", `{"binaryData": {"entries.json.gz": "AAAA"}}`)
	recovered := must(Load(t.Context(), client, unit))(t)
	if err := recovered.Save(t.Context(), client); err != nil || recovered.Damage() == nil || !maps.Equal(recovered.entries, inv.entries) {
		t.Errorf("with a damaged shard, it did not load from the spare and save: %v", err)
	}
	if damage := must(Load(t.Context(), client, unit))(t).Damage(); damage != nil {
		t.Errorf("saving did not mend it: %v", damage)
	}
	if err := Delete(t.Context(), client, unit); err != nil || parts() != 0 {
		t.Errorf("%d parts are left: %v", parts(), err)
	}
}

func TestSaveDoesNotOverwriteAnotherRuns(t *testing.T) {
	c := sandboxtest.Shared(t)
	client, unit := must(cluster.Connect(c.Config))(t), plan.Unit{Namespace: c.Namespace(t), Name: "raced"}
	first, second := New(unit), New(unit)
	first.Set(plan.Ref{Name: "first"}, Entry{})
	second.Set(plan.Ref{Name: "second"}, Entry{})
	if err := first.Save(t.Context(), client); err != nil {
		t.Fatal(err)
	}
	if !must(second.Stale(t.Context(), client))(t) || second.Save(t.Context(), client) == nil {
		t.Error("the second run should be stale, and fail to save")
	}
}

func loadSample(t *testing.T, edit func(string) string) (*Inventory, error) {
	t.Helper()
	sample := string(must(os.ReadFile("testdata/format-1.yaml"))(t))
	return Load(t.Context(), must(cluster.ReadSnapshot(strings.NewReader(edit(sample))))(t), plan.Unit{Namespace: "gitops-system", Name: "sample"})
}

// The sample is of a released format, and must never be regenerated.
func TestFormat1Opens(t *testing.T) {
	inv := must(loadSample(t, strings.TrimSpace))(t)
	want := map[plan.Ref]Entry{
		{Kind: "Node", Name: "worker-1"}: {UID: "uid-1", Shared: true, Desired: "d1", Seal: "s1"},
		{Group: "batch", Kind: "Job", Namespace: "shop", Name: "migrate"}: {
			UID: "uid-2", Desired: "d2", Outcome: Outcome{Status: "Healthy", Reason: "Complete", Message: "completed"},
		},
		{Kind: "ConfigMap", Namespace: "shop", Name: "written-ahead"}: {},
	}
	if !maps.Equal(inv.entries, want) || inv.Approvals() != 2 || inv.HeldAtSize() != 12 || inv.head.Admission.Kinds["Widget.example.com"] != "uid-3/1" {
		t.Errorf("got %+v", inv)
	}
	rolling := Rollout{
		Pool: "worker", Causes: []plan.Ref{{Kind: "Node", Name: "worker-1"}},
		Since: time.Date(2026, time.January, 2, 3, 4, 5, 0, time.UTC), From: "rendered-1", Started: true,
	}
	if inv.SetRollouts([]Rollout{rolling}); inv.Dirty() {
		t.Error("the sample has another rollout")
	}
	// A Job that has expired is known by its hash alone, so a new hash would run it again.
	if plain, keyed := inv.Hash(false, []byte("x")), inv.Hash(true, []byte("x")); plain != "LXEWQrcmsEQBYnyp" || keyed != "SJqIjw2PoOGmC0zf" {
		t.Errorf("the hashes are now %s and %s", plain, keyed)
	}
}

func TestLaterFormatIsRefused(t *testing.T) {
	_, err := loadSample(t, strings.NewReplacer(`"formatVersion":1`, `"formatVersion":2`).Replace)
	if err == nil || !strings.Contains(err.Error(), "upgrade gitopsctl") {
		t.Errorf("got %v", err)
	}
}
