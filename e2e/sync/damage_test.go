package sync_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
)

const corruptEntries = `{"binaryData": {"entries.json.gz": "AAAA"}}`

// inventory damages a ConfigMap of the unit's inventory, "unit" or "spare-unit", with a kubectl command.
func (u *unit) inventory(part string, args ...string) {
	u.t.Helper()
	output := u.cluster.Kubectl(u.t, append(args, "-n", "gitops-system", "cm/gitopsctl-"+part+"-"+u.name)...)
	if strings.Contains(output, "(no change)") {
		u.t.Fatalf("the inventory was not damaged: %s", output)
	}
}

// wantFault ends the test unless the proxy has injected a fault into a request for the resource.
func (u *unit) wantFault(proxy *sandbox.Proxy, resource string) {
	u.t.Helper()
	if !slices.ContainsFunc(proxy.Faulted(), func(r sandbox.Request) bool { return r.Resource == resource }) {
		u.t.Fatalf("no fault fired on %s. The requests were %v", resource, proxy.Requests())
	}
}

// syncWithExpiredJob returns the manifest of a Job that has run and gone, and that holds a secret value.
func (u *unit) syncWithExpiredJob(others ...string) string {
	u.t.Helper()
	once := annotated(job("once", "ttlSecondsAfterFinished: 0,", "app"), `gitopsctl.io/secret-paths: '["spec.template.spec.containers[0].image"]'`)
	u.sync(append(others, once)...)
	u.await("the Job has expired", func() bool { return !u.exists("job/once") })
	return once
}

func TestDamagedInventoryIsRestoredFromItsSpare(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string][]string{
		"entries": {"patch", "-p", corruptEntries},
		"head":    {"patch", "-p", `{"data": {"inventory.json": "{\"formatVersion\":9}"}}`},
		"deleted": {"delete"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUnit(t)
			once := u.syncWithExpiredJob(configMap("a", ""), configMap("b", ""))
			u.inventory("unit", damage...)
			u.set(once, configMap("a", ""))
			u.wantChanges(u.plan(0), "1 delete ConfigMap/b")
			u.wantText(u.run(0, "sync"), "read from its spare copy")
			u.wantExists("cm/b", false)

			u.inventory("spare-unit", "delete")
			if p := u.plan(0); len(p.Changes)+len(p.Findings) > 0 {
				t.Errorf("the sync did not restore it: %+v", p)
			}
		})
	}
}

func TestInventoryWithBothCopiesDamagedStopsTheSyncAndCanBeDropped(t *testing.T) {
	u := newUnit(t)
	u.sync(configMap("a", ""), configMap("b", ""))
	u.inventory("unit", "patch", "-p", corruptEntries)
	u.inventory("spare-unit", "patch", "-p", corruptEntries)
	u.wantText(u.run(1, "sync"), "damaged", "`kubectl delete configmap -n gitops-system -l gitopsctl.io/inventory="+u.name+"`")

	u.cluster.Kubectl(t, "delete", "configmap", "-n", "gitops-system", "-l", "gitopsctl.io/inventory="+u.name)
	u.run(0, "sync")
	u.sync(configMap("a", ""))
	u.wantExists("cm/b", false)
}

// A sync must not conclude from a failed read that the object is absent. Each read fails in turn.
func TestFailedReadChangesNothing(t *testing.T) {
	u := newUnit(t)
	u.applyAs("someone", `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}`)
	u.syncWithExpiredJob(deployment("web", "replicas: 1,", "", ""))
	u.kubectl("scale", "deploy/web", "--replicas=2")
	proxy := u.proxied()
	u.run(0, "sync")
	proxy.Reset()
	u.run(0, "sync", "--wait=false")
	reads := slices.DeleteFunc(proxy.Requests(), func(r sandbox.Request) bool {
		return r.Verb != "get" && r.Verb != "list" || r.Resource == "leases"
	})
	if !slices.ContainsFunc(reads, func(r sandbox.Request) bool { return r.Resource == "horizontalpodautoscalers" }) {
		t.Fatalf("the reads are %v", reads)
	}
	for _, read := range reads {
		proxy.Reset()
		proxy.Intercept(func(r sandbox.Request) sandbox.Fault {
			if r.URL.Path == read.URL.Path {
				return sandbox.Refuse(http.StatusInternalServerError)
			}
			return nil
		})
		u.start("sync", "--wait=false").Wait()
		u.wantFault(proxy, read.Resource)
		if writes := proxy.Writes(); slices.ContainsFunc(writes, func(r sandbox.Request) bool { return r.Namespace == u.ns }) {
			t.Fatalf("when %v fails, the sync writes: %v", read, writes)
		}
	}
}

func TestSyncMendsASpareThatIsBehindOrDamaged(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*unit){
		"deleted": func(u *unit) { u.run(0, "sync"); u.inventory("spare-unit", "delete") },
		"damaged": func(u *unit) { u.run(0, "sync"); u.inventory("spare-unit", "patch", "-p", corruptEntries) },
		"behind": func(u *unit) {
			before := u.cluster.Kubectl(u.t, "get", "-n", "gitops-system", "cm/gitopsctl-spare-unit-"+u.name, "-o", `jsonpath={"{"}"data": {.data}, "binaryData": {.binaryData}{"}"}`)
			u.run(0, "sync")
			u.inventory("spare-unit", "patch", "-p", before)
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUnit(t)
			u.sync(configMap("a", ""))
			u.set(configMap("a", ""), configMap("b", ""))
			damage(u)
			u.run(0, "sync")
			u.inventory("unit", "delete")
			u.set(configMap("a", ""))
			u.wantChanges(u.plan(0), "1 delete ConfigMap/b")
		})
	}
}

func TestKeyThatMayNotBeReadIsNotReplaced(t *testing.T) {
	u := newUnit(t)
	u.set(u.syncWithExpiredJob(configMap("a", "run: first")), configMap("a", "run: second"))
	proxy := u.proxied()
	proxy.Intercept(func(r sandbox.Request) sandbox.Fault {
		if r.Verb == "get" && r.Resource == "secrets" {
			return sandbox.Refuse(http.StatusForbidden)
		}
		return nil
	})
	u.wantText(u.run(1, "sync"), "could not be read, so nothing was written")
	u.wantFault(proxy, "secrets")
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("it wrote %v", writes)
	}
	proxy.Intercept(nil)
	u.wantChanges(u.plan(0), "1 update ConfigMap/a")
	u.run(0, "sync")
	u.wantSettled()
}

func TestFailedReadOfAutoscalersIsTriedAgain(t *testing.T) {
	u := newUnit(t)
	proxy := u.proxied()
	var dropped atomic.Bool
	proxy.Intercept(func(r sandbox.Request) sandbox.Fault {
		switch {
		case r.Resource == "horizontalpodautoscalers" && !dropped.Load():
			return sandbox.Refuse(http.StatusInternalServerError)
		case r.IsWrite() && r.Name == "second" && !dropped.Swap(true):
			return sandbox.DropReply
		}
		return nil
	})
	u.set(deployment("first", "replicas: 1,", "", ""), annotated(deployment("second", "replicas: 1,", "", ""), `argocd.argoproj.io/sync-wave: "1"`))
	u.run(0, "sync", "--timeout", "30s")
	u.wantFault(proxy, "horizontalpodautoscalers")
	u.wantFault(proxy, "deployments")
	otherResource := func(r sandbox.Request) bool { return r.Resource != "horizontalpodautoscalers" }
	reads, failed := slices.DeleteFunc(proxy.Requests(), otherResource), slices.DeleteFunc(proxy.Faulted(), otherResource)
	if len(reads) == len(failed) {
		t.Errorf("the autoscalers were not read again after the fault: %v", reads)
	}
}

// A controller that writes the object's status makes a takeover's second dry run conflict.
func TestConflictInADryRunChangesNoPlan(t *testing.T) {
	u := newUnit(t)
	u.pipe(deployment("web", "replicas: 0,", "", ""), "create", "--field-manager", "helm")
	u.set(deployment("web", "replicas: 0,", "", ""))
	proxy := u.proxied()
	withoutConflict := u.plan(0).Changes[0].ChangedPaths
	var fired atomic.Bool
	proxy.Intercept(func(r sandbox.Request) sandbox.Fault {
		if r.DryRun && r.Verb == "update" && !fired.Swap(true) {
			return sandbox.Refuse(http.StatusConflict)
		}
		return nil
	})
	if got := u.plan(0).Changes[0].ChangedPaths; !slices.Equal(got, withoutConflict) || !fired.Load() {
		t.Errorf("with a conflict (%t) the changed paths are %v, and without %v", fired.Load(), got, withoutConflict)
	}
}
