package sync_test

import (
	"strings"
	"testing"
)

func inLaterWave(manifest string) string {
	return annotated(manifest, "argocd.argoproj.io/sync-wave: '1'")
}

func TestNamespaceAndCRDComeInTheSameCommit(t *testing.T) {
	u := newUnit(t)
	u.set(strings.Replace(widget("w", "size: 1"), "namespace: $NS", "namespace: $NS-new", 1), with(configMap("c", ""), "namespace: $NS-new"),
		widgetCRD("size: {type: integer}"), namespace("$NS-new"))
	p := u.plan(0)
	u.wantChanges(p, "1 create CustomResourceDefinition/"+widgets, "1 create Namespace/$NS-new", "2 create ConfigMap/c", "2 create Widget/w")
	u.wantText(p.Changes[2].Notes[0], "not validated")
	u.wantText(p.Changes[3].Notes[0], "not validated")
	u.run(0, "sync")
	u.wantSettled()
}

func TestCRDGainsAFieldThatTheSameCommitUses(t *testing.T) {
	u := newUnit(t)
	u.sync(widgetCRD("size: {type: integer}"), widget("w", "size: 1"))
	u.sync(widgetCRD("size: {type: integer}, color: {type: string}"), widget("w", "size: 1, color: red"))
	u.want(widgets+"/w", ".spec.color", "red")
}

func TestBarePodComesAfterItsServiceAccountAndRBAC(t *testing.T) {
	u := newUnit(t)
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1\n"
	u.set("apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {serviceAccountName: agent, containers: [{name: main, image: app}]}",
		"apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: agent}",
		rbac+"kind: RoleBinding\nmetadata: {name: agent}\nroleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: agent}\nsubjects: [{kind: ServiceAccount, name: agent}]",
		rbac+"kind: Role\nmetadata: {name: agent}")
	u.wantChanges(u.plan(0), "1 create Role/agent", "1 create ServiceAccount/agent", "2 create RoleBinding/agent", "3 create Pod/p")
	u.run(0, "sync")
}

func TestKindThatAnOperatorInstallsLaterIsRetried(t *testing.T) {
	u := newUnit(t)
	u.set(widget("w", "size: 1"), strings.Replace(widget("bare", ""), ", namespace: $NS", "", 1), configMap("rest", ""))
	sync := u.start("sync")
	u.await("the rest goes ahead", func() bool { return u.exists("cm/rest") })
	u.installWidgets(widgetCRD("size: {type: integer}"))
	if result := sync.Wait(); result.Code != 0 {
		t.Fatal(result)
	}
	u.want(widgets, ".items[*].metadata.name", "bare w")
	u.wantSettled()
}

func TestUnhealthyWaveStopsOnlyWhatWaitsForIt(t *testing.T) {
	u := newUnit(t)
	u.sync(configMap("old", ""), configMap("base", ""))
	u.set(configMap("base", ""), deployment("db", "", "", "image: never-ready,"), inLaterWave(configMap("late", "")))
	for range 2 { // the second time the dependency is unchanged, and no better
		u.wantText(u.run(5, "sync", "--timeout=2s"), "Deployment $NS/db")
		u.wantExists("cm/late", false)
		u.wantExists("cm/old", true)
	}
	u.run(0, "sync", "--only", "configmap/late")
	u.wantExists("cm/late", true)

	u.wantText(u.run(0, "sync", "--wait=false"), "left for the next run")
	u.wantExists("cm/old", true)
	u.sync(configMap("base", ""), deployment("db", "", "", ""), inLaterWave(configMap("late", "")))
	u.wantExists("cm/old", false)
}

func TestDependsOnWaitsForAnObjectOutsideTheUnit(t *testing.T) {
	u := newUnit(t)
	u.set(annotated(configMap("client", ""), "config.kubernetes.io/depends-on: apps/namespaces/$NS/Deployment/db"))
	sync := u.start("sync")
	u.await("the sync is waiting", func() bool { return strings.Contains(sync.Stderr(), "does not exist") })
	u.wantExists("cm/client", false)
	u.applyAs("someone", deployment("db", "", "", ""))
	if result := sync.Wait(); result.Code != 0 {
		t.Fatal(result)
	}
	u.wantExists("cm/client", true)
}

func TestDeclaredCycleIsPrinted(t *testing.T) {
	u := newUnit(t)
	after := func(name, other string) string {
		return annotated(configMap(name, ""), "config.kubernetes.io/depends-on: /namespaces/$NS/ConfigMap/"+other)
	}
	u.set(after("a", "b"), after("b", "a"))
	u.wantText(u.run(1, "plan"), "ConfigMap $NS/a -> ConfigMap $NS/b -> ConfigMap $NS/a")
}

func TestDeadAggregatedAPIStopsOnlyItsOwnObjects(t *testing.T) {
	u := privateUnit(t)
	u.installWidgets(widgetCRD("size: {type: integer}"))
	u.sync(widget("kept", "size: 1"), widget("dropped", "size: 1"), configMap("a", ""))
	u.kubectl("patch", "apiservice/v1.$NS.example.com", "--type=merge", "-p",
		`{"metadata": {"labels": null}, "spec": {"insecureSkipTLSVerify": true, "service": {"name": "absent", "namespace": "$NS"}}}`)
	u.kubectl("wait", "--for=condition=Available=False", "apiservice/v1.$NS.example.com")

	u.set(widget("kept", "size: 1"), configMap("a", "k: v"))
	u.wantText(u.run(1, "sync"), "Widget $NS/kept", "not answering", "stays tracked")
	u.want("cm/a", ".data.k", "v")

	u.kubectl("delete", "apiservice/v1.$NS.example.com", "--wait=false") // the server registers the CRD's own again
	u.await("the API is back", func() bool { return strings.Contains(u.run(0, "plan", "-o", "json"), `"delete"`) })
	u.run(0, "sync")
	u.want(widgets, ".items[*].metadata.name", "kept")
}

func TestACreateThatNeedsADeletedObjectsPortNamesIt(t *testing.T) {
	u := newUnit(t)
	u.sync(webService("type: NodePort, ports: [{port: 80}]"))
	pinned := webService("type: NodePort, ports: [{port: 80, nodePort: " + u.get("service/web", ".spec.ports[0].nodePort") + "}]")
	u.set(strings.Replace(pinned, "name: web", "name: storefront", 1))
	u.wantText(u.run(1, "sync"), "Service $NS/web holds", "delete it yourself")
	u.kubectl("delete", "service/web")
	u.run(0, "sync")
}
