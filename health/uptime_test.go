package health_test

import (
	"strings"
	"testing"
)

// up is the status of a ready pod whose container started at a time of day. More fields of the container's status may follow.
func up(since, more string) string {
	return "status: {phase: Running, " + list("Ready=True") + ", containerStatuses: [{name: app, state: {running: {startedAt: '2026-01-01T" + since + "Z'}}, " + more + "}]}\n"
}

func crashed(started, finished string) string {
	return "lastState: {terminated: {exitCode: 1, startedAt: '2026-01-01T" + started + "Z', finishedAt: '2026-01-01T" + finished + "Z'}}"
}

func statusWritten(clock string) string {
	return "managedFields: [{manager: a, subresource: status, time: '2026-01-01T" + clock + "Z', fieldsV1: {'f:status': {}}}], " + revision("2")
}

func TestUptime(t *testing.T) {
	const (
		probe    = "readinessProbe: {tcpSocket: {port: 80}}"
		allReady = "replicas: 1, updatedReplicas: 1, availableReplicas: 1, readyReplicas: 1, desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1"
		finished = ", conditions: [{type: Progressing, reason: NewReplicaSetAvailable, lastUpdateTime: '2026-01-01T11:59:00Z'}]"
	)
	running := func(containers string) string {
		return counts("template: {spec: {containers: ["+containers+"]}}", allReady)
	}
	unprobed, probed := running("{name: app}"), running("{name: app, "+probe+"}")
	rolledOut := counts("template: {spec: {containers: [{name: app}]}}", allReady+finished)
	ownPod := func(status string) string { return owned("v1", "Pod", "p", "x", "", status) }
	setPod := func(status string) string { return replicaSet("new", "2") + owned("v1", "Pod", "p", "new", "", status) }
	rollout := func(began string) string {
		return strings.Replace(statusWritten("11:59:00"), "[{", "[{manager: b, time: '2026-01-01T"+began+"Z', fieldsV1: {'f:spec': {}}}, {", 1)
	}
	justStarted, recent := up("11:59:55", ""), statusWritten("11:59:55")
	check(t, map[string]example{
		"just started":        {deployment, recent, unprobed + setPod(justStarted), "Progressing: pod p has no readiness probe, so it must stay up for 10s"},
		"up for long enough":  {deployment, recent, unprobed + setPod(up("11:59:50", "")), "Healthy"},
		"probed":              {deployment, recent, probed + setPod(justStarted), "Healthy"},
		"an unprobed sidecar": {deployment, recent, running("{name: app, "+probe+"}, {name: logs}") + setPod(justStarted), "Healthy"},
		"a probed sidecar":    {deployment, recent, running("{name: app}, {name: proxy, "+probe+"}") + setPod(justStarted), "Progressing"},
		"a shorter minimum":   {statefulSet, "annotations: {gitopsctl.io/min-uptime: 2s}", unprobed + ownPod(justStarted), "Healthy"},
		"a bad minimum":       {statefulSet, "annotations: {gitopsctl.io/min-uptime: '10'}", unprobed + ownPod(justStarted), "Unknown: a duration such as 30s"},

		"restarted, though probed":     {deployment, recent, probed + setPod(up("11:59:55", crashed("11:59:50", "11:59:51"))), "Progressing: has restarted, and must now stay up for 11s"},
		"crashes every minute":         {deployment, recent, probed + setPod(up("11:59:30", crashed("11:58:00", "11:59:00"))), "Progressing: 1m10s: container app exited with code 1"},
		"has outlasted its last run":   {deployment, recent, probed + setPod(up("11:58:00", crashed("11:57:00", "11:58:00"))), "Healthy"},
		"crashed once, after hours":    {deployment, recent, probed + setPod(up("11:59:45", crashed("01:00:00", "11:59:44"))), "Healthy"},
		"the counts are out of date":   {deployment, recent, probed + replicaSet("new", "2") + waiting("p", "new", "", "CrashLoopBackOff"), "Progressing: 0 of 1 pods are ready; pod p keeps crashing"},
		"only an old pod can be seen":  {deployment, recent, unprobed + replicaSet("old", "1") + owned("v1", "Pod", "p", "old", "", up("01:00:00", "")), "Progressing: must last for 10s"},
		"no pods, and a steady status": {deployment, statusWritten("11:59:45"), unprobed, "Healthy"},

		"they are read after a rollout that was slow":  {deployment, rollout("11:58:00"), rolledOut + setPod(up("11:58:59", crashed("11:58:01", "11:58:58"))), "Progressing: has restarted"},
		"an operator's heartbeat":                      {"example.com/v1 Widget", recent, counts("template: {spec: {containers: [{name: app}]}}", "conditions: [{type: Ready, status: 'True', lastTransitionTime: '2026-01-01T11:00:00Z'}]"), "Healthy"},
		"pods are not read if quiet since the rollout": {deployment, rollout("11:58:55"), rolledOut + setPod(justStarted), "Healthy"},
		"they are read if the status changed since":    {deployment, statusWritten("11:59:30"), rolledOut + setPod(justStarted), "Progressing"},

		"a StatefulSet":     {statefulSet, recent, unprobed + ownPod(justStarted), "Progressing: must stay up"},
		"a DaemonSet":       {daemonSet, recent, unprobed + ownPod(justStarted), "Progressing: must stay up"},
		"a ReplicaSet":      {"apps/v1 ReplicaSet", recent, unprobed + ownPod(justStarted), "Progressing: must stay up"},
		"a custom workload": {"apps.kruise.io/v1alpha1 CloneSet", recent, unprobed + setPod(justStarted), "Progressing: must stay up"},
		"a Pod":             {pod, "", "spec: {containers: [{name: app}]}\n" + justStarted, "Progressing: must stay up"},
	})
}

func TestFailingTellsAFailureFromAStart(t *testing.T) {
	unready := func(since string) string {
		return "status: {phase: Running, conditions: [{type: Ready, status: 'False', lastTransitionTime: '2026-01-01T" + since + "Z'}], " +
			"containerStatuses: [{name: app, state: {running: {startedAt: '2026-01-01T11:00:00Z'}}}]}"
	}
	afterReboot := strings.Replace(up("11:59:58", crashed("01:00:00", "11:59:00")), "exitCode: 1", "exitCode: 255, reason: Unknown", 1)
	rebooted := counts("template: {spec: {containers: [{name: app}]}}", "replicas: 1, updatedReplicas: 1, availableReplicas: 1, readyReplicas: 1") + owned("v1", "Pod", "p", "x", "", afterReboot)
	if got := judge(t, example{kind: statefulSet, body: rebooted}.dump()); got.Failing || got.Reason != "Restarted" {
		t.Errorf("after a node's reboot: got %+v", got)
	}
	for pod, want := range map[string]bool{
		owned("v1", "Pod", "p", "x", "", unready("10:59:58")):                        false,
		owned("v1", "Pod", "p", "x", "", unready("11:30:00")):                        true,
		waiting("p", "x", "", "ContainerCreating"):                                   false,
		waiting("p", "x", "", "ImagePullBackOff"):                                    true,
		owned("v1", "Pod", "p", "x", "", "status: {phase: Failed, reason: Evicted}"): false,
	} {
		if got := judge(t, example{kind: statefulSet, body: counts("", "replicas: 1") + pod}.dump()); got.Failing != want {
			t.Errorf("got %+v for%s", got, pod)
		}
	}
}
