package health_test

import "testing"

const (
	deployment  = "apps/v1 Deployment"
	daemonSet   = "apps/v1 DaemonSet"
	statefulSet = "apps/v1 StatefulSet"
	job         = "batch/v1 Job"
	cronJob     = "batch/v1 CronJob"
	pod         = "v1 Pod"
)

func counts(spec, status string) string {
	return "spec: {" + spec + "}\nstatus: {observedGeneration: 2, " + status + "}\n"
}

func TestRollouts(t *testing.T) {
	const onDelete, partition = "replicas: 3, updateStrategy: {type: OnDelete}", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}"
	check(t, map[string]example{
		"a manifest":        {deployment, "", "spec: {replicas: 0}", "Progressing: not yet acted"},
		"an old status":     {deployment, "", "status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}", "Progressing: generation 2"},
		"done":              {deployment, "", counts("", "replicas: 1, updatedReplicas: 1, availableReplicas: 1"), "Healthy"},
		"scaled to zero":    {deployment, "", counts("replicas: 0", ""), "Healthy"},
		"recreate, between": {deployment, "", counts("replicas: 2", ""), "Progressing: 0 of 2 pods are updated"},
		"an old pod stays":  {deployment, "", counts("", "replicas: 2, updatedReplicas: 1, availableReplicas: 1"), "Progressing: 1 old pod"},
		"paused":            {deployment, "", counts("paused: true", ""), "Suspended"},
		"over quota":        {deployment, "", counts("", list("ReplicaFailure=True/FailedCreate")), "Degraded"},
		"being deleted":     {deployment, "deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: [a/b]", counts("replicas: 0", ""), "Progressing: finalizers a/b"},

		"daemons on no node": {daemonSet, "", counts("", ""), "Healthy: no node matches"},
		"daemons unobserved": {daemonSet, "", "status: {desiredNumberScheduled: 0}", "Progressing"},
		"daemons rolling":    {daemonSet, "", counts("", "desiredNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 2"), "Progressing"},

		"on delete":          {statefulSet, "", counts(onDelete, "replicas: 3, availableReplicas: 3, updatedReplicas: 1"), "Healthy: 2 pods are outdated"},
		"on delete, unready": {statefulSet, "", counts(onDelete, "replicas: 3, availableReplicas: 0, readyReplicas: 3"), "Progressing"},
		"partition reached":  {statefulSet, "", counts(partition, "replicas: 3, availableReplicas: 3, updatedReplicas: 1"), "Healthy: partition 2"},
		"partition short":    {statefulSet, "", counts(partition, "replicas: 3, availableReplicas: 3"), "Progressing"},
		"between revisions":  {statefulSet, "", counts("", "replicas: 1, availableReplicas: 1, updatedReplicas: 1, currentRevision: a, updateRevision: b"), "Progressing: revision b"},
		"scaling down":       {statefulSet, "", counts("replicas: 1", "replicas: 2, availableReplicas: 2, updatedReplicas: 2"), "Progressing"},
		"a ReplicaSet":       {"apps/v1 ReplicaSet", "", counts("replicas: 2", "replicas: 2, availableReplicas: 1"), "Progressing: 1 of 2"},
	})
}

func TestADumpStrippedOfItsMetadata(t *testing.T) {
	const stripped = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: x}\n"
	for status, want := range map[string]string{
		"": "its controller has not yet acted on generation 1; not checked: its pods (not in the dump)",
		"status: {replicas: 1, updatedReplicas: 1}":                       "0 of 1 pods are available; not checked: its pods (not in the dump)",
		"status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}": "1 of 1 pods are available",
	} {
		if got := judge(t, stripped+status); got.Message != want {
			t.Errorf("%q: got %+v, want %q", status, got, want)
		}
	}
}

func owned(apiVersion, kind, name, owner, meta, body string) string {
	return "---\napiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {name: " + name + ", uid: " + name +
		", namespace: ns, ownerReferences: [{uid: " + owner + ", controller: true}], " + meta + "}\n" + body + "\n"
}

func revision(n string) string {
	return "annotations: {deployment.kubernetes.io/revision: '" + n + "'}"
}

func replicaSet(name, n string) string {
	return owned("apps/v1", "ReplicaSet", name, "x", revision(n), "")
}

func waiting(name, owner, meta, reason string) string {
	return owned("v1", "Pod", name, owner, meta, "status: {containerStatuses: [{name: app, image: web, state: {waiting: {reason: "+reason+"}}}]}")
}

func TestAMissedDeadlineBelongsToOneRollout(t *testing.T) {
	missed := counts("", `conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded,
  lastUpdateTime: '2026-01-01T11:40:00Z', message: 'ReplicaSet "bad" has timed out progressing.'}]`)
	meta := func(clock string) string { return revision("2") + ", " + written(clock) }
	rolledBack := replicaSet("bad", "1") + replicaSet("good", "2")
	check(t, map[string]example{
		"its own":                     {deployment, meta("11:30:00"), missed + replicaSet("bad", "2"), "Degraded!: no progress for 10m"},
		"rolled back":                 {deployment, meta("11:59:00"), missed + rolledBack, "Progressing"},
		"rolled back, and stuck too":  {deployment, meta("11:45:00"), missed + rolledBack, "Degraded!"},
		"scaled since":                {deployment, meta("11:59:00"), missed + replicaSet("bad", "2"), "Degraded"},
		"no ReplicaSets, changed":     {deployment, meta("11:59:00"), missed, "Progressing"},
		"no ReplicaSets, not changed": {deployment, meta("11:30:00"), missed, "Degraded!: not checked: its pods"},
	})
}

func TestCauses(t *testing.T) {
	rolling := counts("", "") + replicaSet("old", "1") + replicaSet("new", "2")
	unschedulable := func(message string) string {
		return owned("v1", "Pod", "p", "new", "", "status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: '"+message+"'}]}")
	}
	warning := func(about, clock string) string {
		return "---\n{apiVersion: v1, kind: Event, metadata: {name: e, namespace: ns}, type: Warning, reason: R, message: it broke, " +
			"involvedObject: {uid: " + about + "}, lastTimestamp: '2026-01-01T" + clock + "Z'}\n"
	}
	daemons := counts("", "desiredNumberScheduled: 1")
	check(t, map[string]example{
		"cordoned": {deployment, revision("2"), rolling + unschedulable("0/3 nodes are available: 3 node(s) were unschedulable. preemption: 0/3 nodes are available."),
			"Progressing: pod p is unschedulable: 3 nodes are cordoned"},
		"several reasons": {deployment, revision("2"), rolling + unschedulable("0/12 nodes are available: 1 node(s) were unschedulable, 11 node(s) had taint {a.b/c: }."),
			"Progressing: unschedulable: 1 node is cordoned, 11 nodes had taint {a.b/c: }"},
		"each trouble once": {deployment, revision("2"), rolling + waiting("a", "new", "", "ErrImagePull") + waiting("b", "new", "", "ErrImagePull") + waiting("c", "new", "", "CrashLoopBackOff"),
			"Progressing: pod a cannot pull image web: ErrImagePull (and 1 more pod); pod c keeps crashing"},
		"hopeless":                 {deployment, revision("2"), rolling + waiting("p", "new", "", "InvalidImageName"), "Degraded!: pod p"},
		"hopeless, but an old pod": {deployment, revision("2"), rolling + waiting("p", "old", "", "InvalidImageName"), "Progressing"},
		"an old pod blocks a StatefulSet": {statefulSet, "", counts("", "updateRevision: b") + waiting("p", "x", "labels: {controller-revision-hash: a}", "InvalidImageName"),
			"Progressing: from an earlier revision, pod p"},
		"an old pod will not go": {deployment, revision("2"), rolling + owned("v1", "Pod", "p", "old", "deletionTimestamp: '2026-01-01T11:00:00Z'", "spec: {nodeName: n1}"),
			"Progressing: pod p is stuck terminating on node n1"},
		"a pod's warning":       {deployment, revision("2"), rolling + waiting("p", "new", "", "ContainerCreating") + warning("p", "11:59:00"), "Progressing: pod p is not ready: it broke"},
		"a workload's warning":  {daemonSet, written("11:00:00"), daemons + warning("x", "11:59:00"), "Progressing: updated; it broke"},
		"an earlier one's":      {daemonSet, written("11:59:30"), daemons + warning("x", "11:59:00"), "Progressing: updated; not checked"},
		"no pods in the dump":   {deployment, "", counts("", ""), "Progressing: not checked: its pods (not in the dump)"},
		"a Job's pod has ended": {job, "", "status: {failed: 1}\n" + owned("v1", "Pod", "p", "x", "", "status: {phase: Failed, containerStatuses: [{name: app, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}"), "Progressing: pod p failed: container app exited with code 137 (OOMKilled)"},
	})
}

func TestRuns(t *testing.T) {
	const lastRun = "status: {lastScheduleTime: '2026-01-01T11:00:00Z', lastSuccessfulTime: '2026-01-01T"
	running := "status: {phase: Running, " + list("Ready=True") + "}"
	check(t, map[string]example{
		"running":              {job, "", "status: {active: 1, succeeded: 1}", "Progressing"},
		"complete":             {job, "", conditions("Complete=True"), "Healthy"},
		"complete, TTL over":   {job, "deletionTimestamp: '2026-01-01T00:00:00Z'", conditions("Complete=True"), "Healthy"},
		"certain to fail":      {job, "", conditions("FailureTarget=True/DeadlineExceeded"), "Degraded!"},
		"suspended":            {job, "", "spec: {suspend: true}", "Suspended"},
		"cron, new":            {cronJob, "", "", "Healthy"},
		"cron, succeeded":      {cronJob, "", lastRun + "11:01:00Z'}", "Healthy"},
		"cron, failed":         {cronJob, "", lastRun + "10:01:00Z'}", "Degraded"},
		"cron, failed, mended": {cronJob, written("11:30:00"), lastRun + "10:01:00Z'}", "Healthy: since it was changed"},
		"pod, ready":           {pod, "", running, "Healthy"},
		"pod, to run once":     {pod, "", "spec: {restartPolicy: Never}\n" + running, "Progressing"},
		"pod, evicted":         {pod, "", "status: {phase: Failed, reason: Evicted, message: low on memory}", "Degraded!: low on memory"},
		"pod, new":             {pod, "", "", "Progressing"},
	})
}
