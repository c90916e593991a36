package controller_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// BenchmarkThousandUnits measures a controller whose units of ten objects share one
// repository, so that each push wakes them all. Run it with -benchtime 1x.
func BenchmarkThousandUnits(b *testing.B) {
	const pushes = 3
	w := newWorld(b)
	w.Kubectl(b, "create", "secret", "generic", "gitopsctl-webhook", "-n", w.ns, "--from-literal=token=token")
	w.Kubectl(b, "create", "rolebinding", "deployer", "-n", w.ns, "--clusterrole=edit", "--serviceaccount", w.ns+":default")
	address, proxy := w.freeAddress(), w.Proxy(b)
	controller := w.startControllerWith(proxy.Kubeconfig, "--webhook-address", address)
	medianLatency := func(units int) time.Duration {
		var times []time.Duration
		for i := range pushes {
			times = append(times, w.timePush(address, fmt.Sprint(units, "-", i)))
			w.awaitAllSynced(units)
		}
		slices.Sort(times)
		return times[pushes/2]
	}

	files := map[string]string{}
	for unit := range 1000 {
		for object := range 10 {
			files[fmt.Sprintf("u%d/m%d.yaml", unit, object)] = configMap(fmt.Sprintf("u%d-m%d", unit, object), "1")
		}
	}
	w.commit(files)
	w.createMany(0, 1)
	w.awaitAllSynced(1)
	b.ReportMetric(float64(medianLatency(1).Milliseconds()), "ms-push-to-write-1-unit")

	began := time.Now()
	w.createMany(1, 1000)
	w.awaitAllSynced(1000)
	b.ReportMetric(time.Since(began).Seconds(), "s-first-sync")
	b.ReportMetric(float64(medianLatency(1000).Milliseconds()), "ms-push-to-write-1000-units")

	w.awaitPolls(1)
	proxy.Reset()
	w.awaitPolls(1)
	writes := 0
	for _, write := range proxy.Writes() {
		if write.Name != "gitopsctl-controller-"+w.ns {
			writes++
		}
	}
	b.ReportMetric(float64(writes), "idle-writes")
	b.ReportMetric(float64(len(proxy.Requests())), "idle-requests-per-poll")
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", controller.PID())); err == nil {
		peak, _ := strconv.Atoi(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindStringSubmatch(string(status))[1])
		b.ReportMetric(float64(peak)/1024, "MiB-peak")
	}
}

func (w *world) createMany(from, to int) {
	var manifests strings.Builder
	for unit := from; unit < to; unit++ {
		fmt.Fprintf(&manifests, `---
apiVersion: gitopsctl.io/v1alpha1
kind: GitSync
metadata: {name: u%d, namespace: %s, labels: {gitopsctl.io/shard: %[2]s}}
spec: {source: {url: %q, path: u%[1]d}, interval: 20s}
`, unit, w.ns, w.git.URL)
	}
	w.Apply(w.t, manifests.String())
}

func (w *world) awaitAllSynced(units int) {
	head := w.repo.Head(w.t)
	w.check(wait.PollUntilContextTimeout(w.t.Context(), time.Second+time.Duration(units)*4*time.Millisecond, 30*time.Minute, false,
		func(ctx context.Context) (bool, error) {
			var list struct{ Items []struct{ Status status } }
			body, err := w.Client.CoreV1().RESTClient().Get().AbsPath(unit{w, w.ns, ""}.path()).DoRaw(ctx)
			if err == nil {
				err = json.Unmarshal(body, &list)
			}
			behind := slices.ContainsFunc(list.Items, func(item struct{ Status status }) bool { return item.Status.Revision != head })
			return len(list.Items) == units && !behind, err
		}))
}

// timePush changes one object of the first unit, and returns the time from the webhook to the write.
func (w *world) timePush(address, value string) time.Duration {
	// Just after a poll, so that the next does not find the commit before the webhook does.
	w.awaitPolls(1)
	w.commit(map[string]string{"u0/m0.yaml": configMap("u0-m0", value)})
	body := fmt.Sprintf(`{"project":{"git_http_url":%q},"commits":[{"modified":["u0/m0.yaml"]}]}`, w.git.URL)
	began := time.Now()
	w.check(post("http://"+address+"/hook/"+w.ns, body, []string{"X-Gitlab-Event", "Push Hook", "X-Gitlab-Token", "token"}, http.StatusAccepted))
	w.check(wait.PollUntilContextTimeout(w.t.Context(), 10*time.Millisecond, 10*time.Minute, true,
		func(context.Context) (bool, error) { return w.value("u0-m0") == value, nil }))
	return time.Since(began)
}
