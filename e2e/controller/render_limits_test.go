//go:build linux

package controller_test

import (
	"errors"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/process"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

const (
	chartFile       = "{apiVersion: v2, name: c, version: 1.0.0}"
	endlessTemplate = `{{ $n := until 100000 }}{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}`
)

func TestAUnitOverARenderLimitFailsAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	looping, greedy, good := w.create("looping", "--path", "looping"), w.create("greedy", "--path", "greedy"), w.create("good", "--path", "good")
	w.commit(map[string]string{
		"looping/Chart.yaml": chartFile, "looping/templates/a.yaml": endlessTemplate,
		"greedy/Chart.yaml": chartFile, "greedy/templates/a.yaml": `{{ until 500000000 | len }}`,
		"good/a.yaml": configMap("good", "1"),
	})
	w.startController("--render-cpu-time", "3s", "--render-memory", "64Mi")
	looping.await("Failed", "limit of 3s of CPU time", "--render-cpu-time")
	greedy.await("Failed", "limit of 64Mi of memory", "--render-memory")

	good.awaitSynced(w.commit(map[string]string{"good/a.yaml": configMap("good", "2")}))
	w.wantValue("good", "2")

	mended := w.commit(map[string]string{"looping/templates/a.yaml": configMap("looping", "1"), "greedy/templates/a.yaml": configMap("greedy", "1")})
	looping.awaitSynced(mended)
	greedy.awaitSynced(mended)
}

func TestANewerCommitStopsARenderThatLoops(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	u := w.create("looping")
	w.commit(map[string]string{"Chart.yaml": chartFile, "templates/a.yaml": endlessTemplate})
	controller := w.startController("--render-cpu-time", "1h")
	var worker procfs.Proc
	sandboxtest.Eventually(t, "a worker to be looping", func() error {
		for _, pid := range process.Children(controller.PID()) {
			worker, _ = procfs.NewProc(pid)
			if stat, err := worker.Stat(); err == nil && stat.CPUTime() > 1 {
				return nil
			}
		}
		return errors.New("none has used a second of CPU time")
	})
	u.awaitSynced(w.commit(map[string]string{"templates/a.yaml": configMap("a", "1")}))
	if _, err := worker.Stat(); err == nil {
		t.Error("the worker that loops is still running")
	}
}
