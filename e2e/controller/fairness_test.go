//go:build linux

package controller_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/gittest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/process"
)

// createSilent makes GitSyncs of this namespace whose git servers never answer. With a commit as its ref, a unit goes straight to its fetch.
func (w *world) createSilent(count int) (units []unit) {
	w.t.Helper()
	for i := range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		w.check(err)
		w.t.Cleanup(func() { listener.Close() })
		args := []string{"--url", "http://" + listener.Addr().String() + "/silent.git"}
		if i%2 == 0 {
			args = append(args, "--ref", fmt.Sprintf("%040x", i+1))
		}
		units = append(units, w.createTenant(fmt.Sprint("silent-", i), args...))
	}
	return units
}

func TestATenantThatHoldsEverySlotStopsNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.commit(map[string]string{"good/a.yaml": configMap("good", "1")})
	w.startController("--concurrency", "1")
	silent := w.createSilent(5)
	silent[0].await("Progressing", "behind")
	good := w.create("good", "--path", "good")
	good.awaitSynced(w.commit(map[string]string{"good/a.yaml": configMap("good", "2")}))
	// Had the good unit waited its turn, these would have timed out before it.
	silent[2].await("Progressing", "behind")
}

// BenchmarkACommitBesideABadTenant times a commit from its push to its status, first alone, and then beside a tenant with a looping
// chart, a greedy chart, a kustomization of 5,000 objects and 20 silent git servers. The controller has the limits of an install.
func BenchmarkACommitBesideABadTenant(b *testing.B) {
	w := newWorld(b)
	controller := w.startController("--render-memory", "1Gi")
	w.commit(map[string]string{"a.yaml": configMap("good", "first")})
	good, commits, peak := w.create("good", "--interval", "1h"), 0, 0
	median := func() time.Duration {
		var times []time.Duration
		for range 15 {
			commits++
			commit := w.commit(map[string]string{"a.yaml": configMap("good", fmt.Sprint(commits))})
			began := time.Now()
			good.patch(fmt.Sprintf(`{"metadata":{"annotations":{"gitopsctl.io/requestedAt":"%d"}}}`, commits))
			good.awaitSynced(commit)
			times = append(times, time.Since(began))
			// The pause spreads the commits over the bad tenant's work.
			for range 20 {
				peak = max(peak, residentMemory(controller.PID()))
				time.Sleep(50 * time.Millisecond)
			}
		}
		slices.Sort(times)
		return times[len(times)/2]
	}
	alone := median()

	var large strings.Builder
	for i := range 5000 {
		large.WriteString(strings.ReplaceAll(configMap(fmt.Sprint("c", i), ""), "$NS", w.ns))
	}
	bad := w.repo.Sibling(b, "bad.git", map[string]string{
		"looping/Chart.yaml": chartFile, "looping/templates/a.yaml": endlessTemplate,
		"greedy/Chart.yaml": chartFile, "greedy/templates/a.yaml": `{{ $s := "x" }}{{ range until 40 }}{{ $s = cat $s $s }}{{ end }}`,
		"large/a.yaml": large.String(), "large/kustomization.yaml": "namePrefix: p-\nresources: [a.yaml]",
	}).ServeHTTP(b, gittest.Access{})
	for _, path := range []string{"looping", "large", "greedy"} {
		w.createTenant(path, "--url", bad.URL, "--path", path)
	}
	w.createSilent(20)
	for b.Loop() {
		beside := median()
		b.ReportMetric(alone.Seconds(), "s-alone")
		b.ReportMetric(beside.Seconds(), "s-beside")
		b.ReportMetric(float64(peak>>20), "MiB-peak")
	}
}

// residentMemory is that of a process and its children, in bytes.
func residentMemory(pid int) (total int) {
	for _, pid := range append(process.Children(pid), pid) {
		if proc, err := procfs.NewProc(pid); err == nil {
			stat, _ := proc.Stat() // A worker that has just ended counts as nothing.
			total += stat.ResidentMemory()
		}
	}
	return total
}
