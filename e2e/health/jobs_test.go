package health_test

import (
	"errors"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func TestAJobWhosePodsFailIsNotReady(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	run := u.start(u.source(job("job-fails", "backoffLimit: 100"), later))
	awaitOutput(t, run, "exited with code")
	if u.exists("configmap/later") {
		t.Error("the next wave started")
	}

	u.kubectl("patch", "job/app", "-p", `{"spec":{"backoffLimit":0}}`)
	wantText(t, wantExit(t, run.Wait(), 5), "backoff limit", "exited with code")
}

func TestASuspendedJobIsShownAndDoesNotBlock(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	u.sync(0, job("v1", "suspend: true"), later)
	u.wantHealth("job/app", "Suspended", "")
	if !u.exists("configmap/later") {
		t.Error("the next wave did not start")
	}
}

func TestAJobThatItsTTLRemovesRunsAgainOnlyWhenChanged(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	const ttl = "ttlSecondsAfterFinished: 0, backoffLimit: 0"
	awaitRemoval := func() {
		sandboxtest.Eventually(t, "the Job to be removed", func() error {
			if u.exists("job/app") {
				return errors.New("it exists")
			}
			return nil
		})
	}
	u.sync(0, job("v1", ttl), later)
	awaitRemoval()
	if objects := u.health("--name", u.name); statuses(objects) != "Healthy Healthy" {
		t.Errorf("the Job and the ConfigMap should be Healthy: %+v", objects)
	}

	proxy := u.Proxy(t)
	wantExit(t, clitest.Run(t, proxy.Kubeconfig, "sync", u.source(job("v1", ttl), later), "--name", u.name, "-n", u.name), 0)
	for _, write := range proxy.Writes() {
		if write.Resource == "jobs" {
			t.Errorf("the Job was run again: %v", write)
		}
	}

	wantText(t, u.sync(5, job("job-fails", ttl), later), "backoff limit")
}
