package sync_test

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestPlanShowsFieldsAndWritesNothing(t *testing.T) {
	u := newUnit(t)
	u.sync(deployment("web", "replicas: 2,", "", "image: app:1,"), configMap("same", "a: b"))
	u.set(deployment("web", "replicas: 2,", "", "image: app:2,"), configMap("same", "a: b"))
	proxy := u.proxied()

	p := u.plan(2, "--detailed-exitcode")
	u.wantChanges(p, "1 update Deployment/web")
	if c := p.Changes[0]; strings.Join(c.ChangedPaths, " ") != "spec.template.spec.containers[0].image" || c.Origin != "app.yaml:1" || c.RestartedPods != 2 || p.Unchanged != 1 {
		t.Errorf("got %+v, and %d unchanged", c, p.Unchanged)
	}
	u.wantText(u.run(0, "plan"), "app:1", "app:2")
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("plan wrote: %v", writes)
	}
}

func TestEveryBadObjectIsReportedAndNothingIsWritten(t *testing.T) {
	u := newUnit(t)
	u.set(
		configMap("fine", "a: b"),
		deployment("typo", "replcas: 2,", "", ""),
		deployment("twice", "", "", "env: [{name: MODE, value: a}, {name: MODE, value: b}],"),
		strings.Replace(deployment("kind", "", "", ""), "Deployment", "Deploymnet", 1),
		with(configMap("lost", ""), "namespace: nowhere"),
		namespace("$NS-new"),
		with(deployment("early", "replcas: 2,", "", ""), "namespace: $NS-new"),
		widgetCRD("size: {type: integer}"),
		widget("w", "szie: 1"),
	)
	proxy := u.proxied()
	u.wantText(u.run(1, "sync"),
		"app.yaml:6: Deployment $NS/typo: unknown field spec.replcas",
		"app.yaml:11: Deployment $NS/twice", `containers[name="main"].env`, `name="MODE"`,
		"has no kind Deploymnet", "namespace nowhere does not exist",
		"Deployment $NS-new/early: unknown field spec.replcas", "unknown field spec.szie")
	if writes := proxy.Writes(); len(writes) > 0 {
		t.Errorf("a bad revision wrote: %v", writes)
	}
}

func TestExportedManifestsApplyCleanly(t *testing.T) {
	u := newUnit(t)
	u.pipe(deployment("web", "", "", "")+"\n---\n"+webService("ports: [{port: 80}]"), "apply")
	exported := u.kubectl("get", "deploy,svc", "-o", "yaml", "--show-managed-fields")
	u.kubectl("delete", "deploy/web", "svc/web")
	u.sync(exported)
	u.wantSettled()
}

func TestDriftIsRepairedButAFieldAddedByHandStays(t *testing.T) {
	u := newUnit(t)
	u.sync(configMap("a", "k: v"))
	u.kubectl("patch", "cm/a", "-p", `{"data": {"k": "drifted", "extra": "x"}}`)
	u.run(0, "sync")
	u.want("cm/a", ".data", `{"extra":"x","k":"v"}`)
}

func TestHandEditedPortIsHealed(t *testing.T) {
	u := newUnit(t)
	u.sync(webService("ports: [{name: http, port: 80}]"))
	u.kubectl("patch", "svc/web", "--type=json", "-p", `[{"op": "replace", "path": "/spec/ports/0/port", "value": 81}]`)
	u.wantText(u.run(0, "plan"), "kubectl-patch")
	u.run(0, "sync")
	u.want("svc/web", ".spec.ports[*].port", "80")
	u.wantSettled()
}

func TestDuplicateInTheLiveObjectIsHealed(t *testing.T) {
	u := newUnit(t)
	u.pipe(deployment("web", "replicas: 0,", "", "env: [{name: MODE, value: a}, {name: MODE, value: b}],"), "create")
	u.sync(deployment("web", "replicas: 0,", "", "env: [{name: MODE, value: c}],"))
	u.want("deploy/web", ".spec.template.spec.containers[0].env[*].value", "c")
	u.wantSettled()
}

func TestAutoscaledReplicasAreKept(t *testing.T) {
	u := newUnit(t)
	const autoscaler = `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}`
	u.applyAs("someone", autoscaler)
	u.sync(deployment("web", "replicas: 3,", "", ""))

	u.sync(deployment("web", "", "", "image: app:2,"))
	u.want("deploy/web", ".spec.replicas", "3") // dropped from git before the autoscaler ever wrote it

	u.kubectl("scale", "deploy/web", "--replicas=4")
	u.sync(deployment("web", "replicas: 2,", "", "image: app:3,"))
	u.want("deploy/web", ".spec.replicas", "4")

	u.kubectl("delete", "hpa/web")
	u.wantChanges(u.plan(0), "1 update Deployment/web")
}

func TestIgnoredFieldIsLeftAlone(t *testing.T) {
	u := newUnit(t)
	u.sync(configMap("a", "theirs: initial, ours: v1"))
	u.kubectl("patch", "cm/a", "-p", `{"data": {"theirs": "rotated"}}`)
	u.set(configMap("a", "theirs: initial, ours: v2"))
	u.run(0, "sync", "--ignore", "ConfigMap/a:/data/theirs")
	u.want("cm/a", ".data", `{"ours":"v2","theirs":"rotated"}`)
	u.wantChanges(u.plan(0), "1 update ConfigMap/a")
}

func TestPortWithoutProtocol(t *testing.T) {
	u := newUnit(t)
	u.sync(deployment("web", "replicas: 0,", "initContainers: [{name: init, image: app, ports: [{containerPort: 81}]}],", "ports: [{containerPort: 80}],"))
	u.want("deploy/web", ".spec.template.spec..ports[0].protocol", "TCP TCP")

	u.installWidgets(widgetCRD(`ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port, protocol],
      items: {type: object, required: [port, protocol], properties: {port: {type: integer}, protocol: {type: string}}}}`))
	u.set(widget("w", "ports: [{port: 80}]"))
	u.wantText(u.run(1, "plan"), "app.yaml:1: Widget $NS/w", "protocol")
}

func TestSecretKeysGoAndValuesStayHidden(t *testing.T) {
	u := newUnit(t)
	secret := func(data string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {" + data + "}"
	}
	u.pipe(secret("old: hunter2-first, same: hunter2-same, turns: hunter2-before"), "apply")
	u.set(secret("new: hunter2-second, same: hunter2-same, turns: hunter2-after"))
	output := u.run(0, "plan") + u.run(0, "plan", "-o", "json") + u.run(0, "sync")
	u.wantText(output, "data.old", "data.new", "data.turns")
	u.want("secret/s", ".data.old", "")

	u.set(secret("pin: 73019284"))
	output += u.run(1, "sync")
	u.set(secret("new: hunter2-second") + "\ntype: kubernetes.io/tls")
	output += u.run(1, "sync")
	output += u.cluster.Kubectl(t, "get", "cm", "-n", "gitops-system", "gitopsctl-unit-"+u.name, "-o", "yaml")
	for _, value := range []string{"hunter2", base64.StdEncoding.EncodeToString([]byte("hunter")), "73019284"} {
		if strings.Contains(output, value) {
			t.Errorf("%q leaked:\n%s", value, output)
		}
	}
}

func TestReplacementNeedsOptInAndAValidReplacement(t *testing.T) {
	u := newUnit(t)
	const force = "gitopsctl.io/force: enabled"
	u.sync(webService("type: NodePort, ports: [{port: 80}]"), job("once", "", "app:1"))
	uid, port := u.get("svc/web", ".metadata.uid"), u.get("svc/web", ".spec.ports[0].nodePort")

	u.set(job("once", "", "app:2"), webService("type: NodePort, ports: [{port: 80}]"))
	u.wantText(u.run(1, "sync"), "spec.template cannot be changed in place", force)
	u.set(annotated(webService("ports: []"), force))
	u.wantText(u.run(1, "sync"), "spec.ports")
	u.want("svc/web", ".metadata.uid", uid)

	newIP := strings.Join(append(strings.Split(u.get("svc/web", ".spec.clusterIP"), ".")[:2], "0", "77"), ".")
	u.set(annotated(job("once", "", "app:2"), force),
		annotated(webService("type: NodePort, clusterIP: "+newIP+", ports: [{port: 80, nodePort: "+port+"}]"), force))
	u.wantChanges(u.plan(0), "1 replace Job/once", "1 replace Service/web")
	u.run(0, "sync")
	u.want("svc/web", ".spec.clusterIP", newIP)
	u.want("job/once", ".spec.template.spec.containers[0].image", "app:2")
}

func TestClaimIsNeverReplaced(t *testing.T) {
	u := newUnit(t)
	claim := func(class string) string {
		return annotated("apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\n"+
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: "+class+"}", "gitopsctl.io/force: enabled")
	}
	u.set(claim("slow"))
	u.run(0, "sync", "--wait=false")
	u.set(claim("fast"))
	u.wantText(u.run(1, "sync"), "would lose data")
}

func TestSwitchToRecreateKeepsTheDeployment(t *testing.T) {
	u := newUnit(t)
	u.sync(deployment("web", "replicas: 0, minReadySeconds: 1,", "", ""))
	uid := u.get("deploy/web", ".metadata.uid")
	u.sync(deployment("web", "replicas: 0, strategy: {type: Recreate},", "", ""))
	u.want("deploy/web", ".spec.strategy", `{"type":"Recreate"}`)
	u.want("deploy/web", ".spec.minReadySeconds", "")
	u.want("deploy/web", ".metadata.uid", uid)
	u.sync(deployment("web", "replicas: 0,", "", ""))
	u.want("deploy/web", ".spec.strategy.type", "RollingUpdate")
}

func TestPlaceholderCABundleLeavesTheInjectedOne(t *testing.T) {
	u := newUnit(t)
	crd := widgetCRD("") + `
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {caBundle: Cg==, url: "https://127.0.0.1:1/convert"}}}`
	u.sync(crd)
	injected := base64.StdEncoding.EncodeToString(u.cluster.CA.Cert)
	u.kubectl("patch", "crd/"+widgets, "--type=merge", "-p", `{"spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": "`+injected+`"}}}}}`)
	u.sync(with(crd, "labels: {a: b}"))
	u.want("crd/"+widgets, ".spec.conversion.webhook.clientConfig.caBundle", injected)
}

func TestAggregatedRoleKeepsItsRules(t *testing.T) {
	u := newUnit(t)
	const role = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\n"
	u.sync(role+"metadata: {name: $NS}\nrules: []\naggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: $NS}}]}",
		role+"metadata: {name: $NS-part, labels: {part-of: $NS}}\nrules: [{apiGroups: [''], resources: [pods], verbs: [get]}]")
	u.await("the rules are aggregated", func() bool { return u.get("clusterrole/$NS", ".rules[*].verbs[*]") == "get" })
	u.wantSettled()
}

func TestFieldsRecordedAtARetiredVersionStillGo(t *testing.T) {
	u := newUnit(t)
	const properties = "a: {type: integer}, b: {type: integer}"
	u.installWidgets(widgetCRD(properties, "v1", "v1beta1"))
	u.sync(strings.Replace(widget("w", "a: 1, b: 2"), "/v1", "/v1beta1", 1))
	u.applyAs("operator", widgetCRD(properties, "v1"))
	u.await("the version is retired", func() bool { return !strings.Contains(u.kubectl("api-versions"), u.expand("$NS.example.com/v1beta1")) })

	u.sync(widget("w", "a: 3"))
	u.want(widgets+"/w", ".spec", `{"a":3}`)
	u.want(widgets+"/w", ".metadata.managedFields[*].apiVersion", "$NS.example.com/v1")
}

func TestIgnoredFieldSurvivesATakeoverThatDoesNotMentionIt(t *testing.T) {
	u := newUnit(t)
	u.applyAs("argocd-controller", annotated(configMap("a", "v: x"), "example.com/tuned: x"))
	u.set(configMap("a", "v: x"))
	u.run(0, "sync", "--ignore", "configmap/a:/metadata/annotations/example.com~1tuned")
	u.want("cm/a", `.metadata.annotations.example\.com/tuned`, "x")
}
