package sync_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/gitopsctl/gitopsctl/internal/sandbox/clitest"
)

// setChart replaces the source with a chart that has these documents in one template.
func (u *unit) setChart(documents ...string) {
	u.t.Helper()
	clitest.WriteFiles(u.t, u.dir, map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "templates/all.yaml": u.expand(strings.Join(documents, "\n---\n")),
	})
}

const drawsSecret = `{{ $ca := genCA "ca" 1 }}{{ $password := randAlphaNum 16 }}
apiVersion: v1
kind: Secret
metadata: {name: tls}
data: {ca: {{ b64enc $ca.Cert }}, password: {{ b64enc $password }} }`

func drawsConsumer(name string) string {
	return inLaterWave(configMap(name, `ca: {{ b64enc $ca.Cert }}, url: "db://app:{{ $password }}@db", header: "Basic {{ b64enc $password }}" `))
}

func (u *unit) password() string {
	password, _ := base64.StdEncoding.DecodeString(u.get("secret/tls", ".data.password"))
	return string(password)
}

func (u *unit) wantAgreement(consumer string) {
	u.t.Helper()
	u.want(consumer, ".data.ca", u.get("secret/tls", ".data.ca"))
	u.want(consumer, ".data.url", "db://app:"+u.password()+"@db")
}

func TestAChartsRandomValuesStayTogether(t *testing.T) {
	u := newUnit(t)
	u.setChart(drawsSecret, job("setup", "", "job-fails"), drawsConsumer("first"))
	u.run(5, "sync")
	u.wantExists("cm/first", false)
	password := u.password()

	u.setChart(drawsSecret, drawsConsumer("first"))
	if output := u.run(0, "plan", "-o", "json"); strings.Contains(output, password) || strings.Contains(output, u.get("secret/tls", ".data.password")) {
		t.Errorf("the plan shows the password: %s", output)
	}
	u.run(0, "sync")
	u.wantAgreement("cm/first")

	u.kubectl("delete", "secret/tls")
	u.setChart(drawsSecret, drawsConsumer("first"), drawsConsumer("second"))
	u.run(0, "sync")
	u.wantAgreement("cm/first")
	u.wantAgreement("cm/second")
	u.wantSettled()
}

func TestRandomValuesFromBeforeTheyWereRecordedAreKeptAndUsed(t *testing.T) {
	u := newUnit(t)
	u.setChart(drawsSecret, drawsConsumer("first"))
	u.run(0, "sync")
	password := u.password()
	u.cluster.Kubectl(t, "patch", "secret", "-n", "gitops-system", "gitopsctl-unit-"+u.name, "-p", `{"data": {"draws.json": null}}`)
	u.wantSettled()
	u.run(0, "sync")

	u.kubectl("delete", "secret/tls")
	u.setChart(drawsSecret, drawsConsumer("first"), drawsConsumer("second"))
	u.wantText(u.run(0, "plan"), "If data.header is derived from one")
	u.run(0, "sync")
	u.wantAgreement("cm/first")
	u.wantAgreement("cm/second")
	if u.password() != password {
		t.Error("the password has changed")
	}

	u.kubectl("patch", "cm/second", "-p", `{"data": {"ca": "b3RoZXI="}}`)
	u.wantText(u.run(0, "plan"), "two different ones")
}

func TestInstallAndUpgradeHooksAreToldApart(t *testing.T) {
	u := newUnit(t)
	set := func(version, installImage string) {
		u.setChart(
			configMap("app", "v: '"+version+"', upgrade: '{{ .Release.IsUpgrade }}'"),
			annotated(job("install", "", installImage), "helm.sh/hook: pre-install"),
			annotated(job("upgrade", "", "app"), "helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded"),
			annotated(job("migrate", "", "app"), "helm.sh/hook: 'post-install,pre-upgrade'"),
		)
	}
	set("1", "job-fails")
	u.run(5, "sync")
	set("1", "app")
	u.wantChanges(u.plan(0), "1 replace Job/install", "2 create ConfigMap/app", "3 create Job/migrate")
	u.run(0, "sync")
	u.wantSettled()

	u.kubectl("delete", "cm/app")
	u.wantChanges(u.plan(0), "1 create ConfigMap/app")
	u.run(0, "sync")
	u.want("cm/app", ".data.upgrade", "false")

	for _, version := range []string{"2", "1"} {
		set(version, "app")
		u.wantChanges(u.plan(0), "1 replace Job/migrate", "1 create Job/upgrade", "2 update ConfigMap/app")
		u.run(0, "sync")
		u.want("cm/app", ".data.upgrade", "true")
		u.wantExists("job/install", true)
		u.wantExists("job/upgrade", false)
		u.wantSettled()
	}
}

func TestNullsAreDroppedOnlyWhereTheSchemaRefusesThem(t *testing.T) {
	u := newUnit(t)
	crd := widgetCRD("size: {type: integer}, tuning: {type: object}, values: {type: object, x-kubernetes-preserve-unknown-fields: true}, " +
		"parts: {type: array, items: {type: object, properties: {extras: {type: array, items: {type: string}}}}}")
	for _, size := range []string{"1", "2"} {
		u.sync(crd, widget("main", "size: "+size+", tuning: null, parts: [{extras: null}], values: {limits: null}"))
		u.want(widgets+"/main", ".spec", `{"parts":[{}],"size":`+size+`,"values":{"limits":null}}`)
		u.wantSettled()
	}
}

func TestOneUsersPasswordNeverGoesToAnother(t *testing.T) {
	u := newUnit(t)
	passwords := map[string]string{}
	for _, users := range [][]string{{"bob", "carol"}, {"alice", "bob", "carol"}, {"alice", "dave", "carol"}} {
		u.setChart(`{{ range list "` + strings.Join(users, `" "`) + `" }}
---
{apiVersion: v1, kind: Secret, metadata: {name: {{ . }} }, stringData: {password: {{ randAlphaNum 16 | quote }} }}
{{ end }}`)
		u.run(0, "sync")
		u.wantSettled()
		for _, user := range users {
			password := u.get("secret/"+user, ".data.password")
			if holder, isKnown := passwords[password]; isKnown && holder != user {
				t.Fatalf("%s has the password of %s", user, holder)
			}
			passwords[password] = user
		}
	}
	if len(passwords) != 4 {
		t.Errorf("four users have had %d passwords", len(passwords))
	}
}
