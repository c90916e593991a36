//go:build linux

package chaos

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	// heldValue, in any ConfigMap, is a change that the policy holds and nobody approves.
	heldValue   = "needs-approval"
	guardPolicy = `package gitopsctl.gates.guard

hold contains {"msg": "a person must approve this", "object": change.object} if {
	some change in input.changes
	change.after.metadata.annotations.version == "` + heldValue + `"
}
`
)

// kinds has, by resource, the rest of a manifest, which takes the name and the version.
var kinds = map[string]string{
	"configmaps":      "apiVersion: v1\nkind: ConfigMap\ndata: {%[1]s: %[2]q}",
	"secrets":         "apiVersion: v1\nkind: Secret\nstringData: {%[1]s: password-%[2]s}",
	"serviceaccounts": "apiVersion: v1\nkind: ServiceAccount\nimagePullSecrets: [{name: %[1]s-%[2]s}]",
	"deployments": `apiVersion: apps/v1
kind: Deployment
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}, annotations: {sandbox.gitopsctl.io/start-after: 200ms}}
    spec: {containers: [{name: app, image: "app:%[2]s", readinessProbe: {tcpSocket: {port: 80}}}]}`,
	"jobs": `apiVersion: batch/v1
kind: Job
spec:
  template:
    metadata: {annotations: {sandbox.gitopsctl.io/run-for: 200ms}}
    spec: {restartPolicy: Never, containers: [{name: %[1]s, image: "job:%[2]s"}]}`,
}

type key struct{ resource, name string }

type object struct {
	version string
	wave    int
	// expires is set for a Job that Kubernetes deletes as soon as it ends.
	expires bool
}

// A revision is what git holds at one commit.
type revision struct {
	namespace string
	objects   map[key]object
	held      bool
}

func (r revision) keys() []key {
	return slices.SortedFunc(maps.Keys(r.objects), func(a, b key) int { return strings.Compare(a.name, b.name) })
}

func (r revision) yaml() string {
	var all strings.Builder
	for _, k := range r.keys() {
		o := r.objects[k]
		fmt.Fprintf(&all, "---\nmetadata:\n  name: %s\n  namespace: %s\n  annotations: {version: %q, argocd.argoproj.io/sync-wave: '%d'}\n",
			k.name, r.namespace, o.version, o.wave)
		fmt.Fprintf(&all, kinds[k.resource]+"\n", k.name, o.version)
		if o.expires {
			fmt.Fprintln(&all, "  ttlSecondsAfterFinished: 0")
		}
	}
	return all.String()
}

// A history is the revisions of one scenario. No object returns after it is removed, so deleting an object that
// the newest revision has is always wrong.
type history struct {
	first, second, third, last revision
}

var guarded = key{"configmaps", "guarded"}

func newHistory(random *rand.Rand, namespace string) history {
	const waves = 2
	resources := []string{"configmaps", "configmaps", "secrets", "serviceaccounts", "deployments"}
	add := func(r revision, version string, count int) {
		for i := range count {
			r.objects[key{resources[random.IntN(len(resources))], fmt.Sprintf("%s-%d", version, i)}] = object{version: version, wave: random.IntN(waves)}
		}
		r.objects[key{"jobs", version + "-job"}] = object{version: version, wave: random.IntN(waves), expires: random.IntN(2) == 0}
	}
	next := func(from revision, version string) revision {
		r := revision{namespace: namespace, objects: maps.Clone(from.objects), held: from.held}
		keys := slices.DeleteFunc(from.keys(), func(k key) bool { return k == guarded || k.resource == "jobs" })
		random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		// One of the newest always goes: it is the likeliest to have been created and not recorded.
		newest := slices.MaxFunc(keys, func(a, b key) int { return strings.Compare(a.name, b.name) })
		for _, k := range keys[1:4] {
			r.objects[k] = object{version: version, wave: from.objects[k].wave}
		}
		delete(r.objects, keys[0])
		delete(r.objects, newest)
		add(r, version, 3)
		return r
	}

	s := history{first: revision{namespace: namespace, objects: map[key]object{guarded: {version: "v1", wave: waves}}}}
	add(s.first, "v1", 10)
	s.second = next(s.first, "v2")
	if s.second.held = random.IntN(2) == 0; s.second.held {
		s.second.objects[guarded] = object{version: heldValue, wave: waves}
	}
	s.third = next(s.second, "v3")
	s.last = revision{namespace: namespace, objects: maps.Clone(s.third.objects)}
	s.last.objects[guarded] = s.first.objects[guarded]

	return s
}
