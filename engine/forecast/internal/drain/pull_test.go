package drain_test

import (
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/forecast/internal/drain"
)

func TestImagePulls(t *testing.T) {
	const stuck = "blocked ImagePullFails a"
	abc, one := nodes("a b c"), budget("search", "maxUnavailable: 1")
	search := app{name: "search", on: "a a b"}
	failing := func(status string) app { return app{name: "other", on: "c:" + status} }
	changing, revoked := &drain.Credential{}, &drain.Credential{AssumeRevoked: true}
	cached := node{name: "b", status: "images: [{names: ['quay.io/shop/search:1']}]"}
	all := turns(drain.Rebooted, "a b c")
	runCases(t, []testCase{
		{name: "a credential that lives on", cluster: []any{abc, search, one}, batches: all, credential: changing, want: "safe"},
		{
			name: "one assumed revoked", cluster: []any{abc, search, one}, batches: all, credential: revoked, want: stuck,
			says: []string{"which has not been updated", "assumed revoked", "Keep the old credential valid", "update c first", "/var/lib/kubelet/config.json"},
		},
		{
			name: "a failing pull is evidence", cluster: []any{abc, search, one, failing("pull")}, batches: all, credential: changing, want: stuck,
			says: []string{"from quay.io with the old credential, as Pod shop/other-0 shows", "!Keep the old credential"},
		},
		{name: "but not a mistyped tag", cluster: []any{abc, search, one, failing("typo")}, batches: all, credential: changing, want: "safe"},
		{name: "nor one from another registry", cluster: []any{abc, search, one, app{name: "other", on: "c:pull", image: "nginx:1"}}, credential: changing, want: "safe"},
		{name: "with no new credential, a bare back-off says nothing of other images", cluster: []any{abc, search, one, failing("pull")}, want: "safe"},
		{name: "and a refusal does", cluster: []any{abc, search, one, failing("denied")}, want: stuck, says: []string{"Give the nodes a working credential for quay.io"}},
		{name: "as does the same image", cluster: []any{abc, search, one, app{name: "other", on: "c:typo", image: "quay.io/shop/search:1"}}, want: stuck},
		{name: "only the registries that change die", cluster: []any{abc, search, one}, credential: &drain.Credential{AssumeRevoked: true, Registries: []string{"quay.io/team"}}, want: "safe"},
		{name: "by path", cluster: []any{abc, search, one}, credential: &drain.Credential{AssumeRevoked: true, Registries: []string{"quay.io/shop"}}, want: stuck},
		{name: "or by wildcard", cluster: []any{abc, search, one}, credential: &drain.Credential{AssumeRevoked: true, Registries: []string{"*.io"}}, want: stuck},
		{name: "a cached image", cluster: []any{nodes("a"), cached, search, one}, credential: revoked, want: "safe"},
		{
			name: "that is pulled anyway", cluster: []any{nodes("a"), cached, app{name: "search", on: "a a", container: "imagePullPolicy: Always"}, one},
			credential: revoked, want: stuck,
		},
		{
			name: "a pull secret of its own", cluster: []any{abc, app{name: "search", on: "a a", spec: "imagePullSecrets: [{name: mine}]"}, one},
			credential: revoked, want: "safe", says: []string{"taken to keep working"},
		},
		{
			name: "OpenShift's automatic one is not", cluster: []any{abc, app{name: "search", on: "a a", spec: "imagePullSecrets: [{name: default-dockercfg-x}]"}, one},
			credential: revoked, want: stuck,
		},
		{name: "an updated node can pull", cluster: []any{nodes("a b"), app{name: "search", on: "b b"}, one}, batches: turns(drain.Rebooted, "a b"), credential: revoked, want: "safe"},
	})
}
