package health_test

import (
	"strings"
	"testing"
)

func TestARecreatedDeploymentIsAwaitedUntilItsNewPodsAreReady(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	const recreate = "strategy: {type: Recreate}"
	u.sync(0, workload("Deployment", "v1", recreate, ""))
	run := u.start(u.source(workload("Deployment", "crash-loop", recreate, ""), later))
	awaitOutput(t, run, "keeps crashing")
	if u.exists("configmap/later") {
		t.Error("the next wave started")
	}

	u.kubectl("delete", "deployment/app")
	wantText(t, wantExit(t, run.Wait(), 5), "was deleted while it was awaited")
}

func TestAMissedDeadlineEndsTheWaitAndIsNotHeldAgainstTheRollback(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	// The controller observes the rollback with the old condition still set, and clears it only once the bad pod goes.
	good := workload("Deployment", "v1", "", "")
	u.sync(0, good)
	output := u.sync(5, workload("Deployment", "image-pull-error", "progressDeadlineSeconds: 2", ""))
	wantText(t, output, "made no progress for 2s")
	u.awaitHealth("deploy/app", "Degraded", "cannot pull image")
	u.sync(0, good)
}

func TestAnOldMissedDeadlineDoesNotFailTheCommitThatMendsItsCause(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	app := workload("Deployment", "v1", "progressDeadlineSeconds: 2", "serviceAccountName: runner")
	wantText(t, u.sync(5, app), "made no progress for 2s")
	u.sync(0, app, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}", later)
}

func TestOnDeleteIsJudgedByReadyPods(t *testing.T) {
	t.Parallel()
	for kind, outdated := range map[string]string{"DaemonSet": "3 pods are outdated", "StatefulSet": "1 pod is outdated"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			u := newUnit(t)
			u.sync(0, workload(kind, "v1", "updateStrategy: {type: OnDelete}", ""))
			u.sync(0, workload(kind, "never-ready", "updateStrategy: {type: OnDelete}", ""))
			u.wantHealth(kind+"/app", "Healthy", outdated)
			u.kubectl("delete", "pods", "--all", "--wait=false")
			u.awaitHealth(kind+"/app", "Progressing", "pods are available")
		})
	}
}

func TestADaemonSetThatMatchesNoNodeIsHealthy(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	u.sync(0, workload("DaemonSet", "v1", "", "nodeSelector: {gpu: big}"))
	u.wantHealth("ds/app", "Healthy", "no node matches")
}

func TestAPartitionedStatefulSetNeedsOnlyItsShareUpdated(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	partitioned := func(image, partition string) string {
		return workload("StatefulSet", image, "replicas: 2, updateStrategy: {rollingUpdate: {partition: "+partition+"}}", "")
	}
	u.sync(0, partitioned("v1", "0"))
	u.sync(0, partitioned("v2", "5"))
	u.wantHealth("sts/app", "Healthy", "0 are updated")
	u.sync(0, partitioned("v2", "1"))
	u.wantHealth("sts/app", "Healthy", "1 are updated")
}

func TestPodsThatCannotBeCreatedAreExplainedByEvents(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	run := u.start(u.source(workload("DaemonSet", "v1", "", "serviceAccountName: absent")))
	awaitOutput(t, run, `serviceaccount "absent" not found`)
	u.kubectl("create", "serviceaccount", "absent")
	wantExit(t, run.Wait(), 0)
}

func TestAnUnconsumedClaimDoesNotBlock(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	class := func(mode string) string {
		return "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: " + u.name + "}, provisioner: example.com/disk, volumeBindingMode: " + mode + "}"
	}
	u.Apply(t, class("WaitForFirstConsumer"))
	u.sync(0, later, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: `+u.name+`, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	u.wantHealth("pvc/data", "Healthy", "until a pod uses it")

	u.kubectl("delete", "storageclass", u.name)
	u.Apply(t, class("Immediate"))
	u.wantHealth("pvc/data", "Progressing", "is not bound")
}

func TestACrashLoopIsReadyForMomentsAndNeverHealthy(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			u := newUnit(t)
			// With the annotation, a pod is ready for long enough for its workload to say so.
			manifest := strings.Replace(unprobedWorkload(kind, "crash-loop"), "{labels:", "{annotations: {sandbox.gitopsctl.io/run-for: 2s}, labels:", 1)
			run := u.start(u.source(manifest, later))
			awaitOutput(t, run, "has restarted, and must now stay up")
			awaitOutput(t, run, "keeps crashing")
			if u.exists("configmap/later") {
				t.Error("the next wave started")
			}
		})
	}
}

func TestAPodWithNoProbeHasToStayUp(t *testing.T) {
	t.Parallel()
	u := newUnit(t)
	manifest := strings.Replace(unprobedWorkload("Deployment", "v1"), "{name: app}", "{name: app, annotations: {gitopsctl.io/min-uptime: 1h}}", 1)
	awaitOutput(t, u.start(u.source(manifest)), "has no readiness probe, so it must stay up for 1h0m0s")
	u.kubectl("annotate", "deployment/app", "--overwrite", "gitopsctl.io/min-uptime=1s")
	u.awaitHealth("deploy/app", "Healthy", "1 of 1")
}
