package sync_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
)

func TestRequestsPerObject(t *testing.T) {
	u := privateUnit(t)
	proxy := u.proxied()
	const n = 40
	var all []string
	for i := range n {
		all = append(all, with(configMap(fmt.Sprint("obj", i), "a: b"), "creationTimestamp: null"),
			fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: obj%d}\nstringData: {a: value}", i))
	}
	wantOwn := func(what string, want int) {
		t.Helper()
		own := slices.DeleteFunc(proxy.Requests(), func(r sandbox.Request) bool { return !strings.HasPrefix(r.Name, "obj") })
		if len(own) != want || len(proxy.Requests())-len(own) > 50 {
			t.Errorf("%s: %d requests for single objects, and should be %d; %d in all: %v", what, len(own), want, len(proxy.Requests()), proxy.Requests())
		}
		proxy.Reset()
	}

	u.sync(all...)
	wantOwn("the first sync", 2*len(all))
	u.run(0, "sync")
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("a settled sync wrote: %v", writes)
	}
	wantOwn("nothing changed", 0)
	all[0] = configMap("obj0", "a: changed")
	u.sync(all...)
	wantOwn("one changed", 2)

	adopted := []string{configMap("obj-a", "a: b"), configMap("obj-b", "a: b")}
	u.pipe(strings.Join(adopted, "\n---\n"), "apply")
	u.sync(append(all, adopted...)...)
	wantOwn("two taken over", 2*3)
}

func TestManyObjectsOfANewNamespaceAreCheckedWithoutDryRuns(t *testing.T) {
	u := newUnit(t)
	all := append(configMaps(120), deployment("fine", "", "", "ports: [{containerPort: 80}], resources: {limits: {cpu: 0.5}},"),
		deployment("typo", "replcas: 1,", "", ""), deployment("twice", "", "", "env: [{name: A}, {name: A}],"), configMap("number", "a: 1"))
	for i := range all {
		all[i] = with(all[i], "namespace: $NS-new")
	}
	u.set(append(all, namespace("$NS-new"))...)
	proxy := u.proxied()
	u.wantText(u.run(1, "plan"), "3 objects have errors", "typo: unknown field spec.replcas", "twice: ", "number: ")
	if dryRuns := slices.DeleteFunc(proxy.Requests(), func(r sandbox.Request) bool { return !r.DryRun }); len(dryRuns) != 4 {
		t.Errorf("only the Namespace and the three bad objects need a dry run: %v", dryRuns)
	}
}

func TestSmallUnitDoesNotReadItsNeighbours(t *testing.T) {
	u := newUnit(t)
	u.sync(configMaps(3)...)
	proxy := u.proxied()
	u.run(0, "sync")
	if !slices.ContainsFunc(proxy.Requests(), func(r sandbox.Request) bool { return r.Resource == "configmaps" && r.Namespace != "gitops-system" }) {
		t.Fatalf("the sync did not read its own ConfigMaps: %v", proxy.Requests())
	}
	for _, r := range proxy.Requests() {
		if r.Verb == "list" && slices.Contains([]string{"configmaps", "pods", "nodes"}, r.Resource) && !strings.Contains(r.URL.Query().Get("labelSelector"), u.name) {
			t.Errorf("it listed others' objects: %v", r)
		}
	}
}
