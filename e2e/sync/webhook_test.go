package sync_test

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// webhook serves a mutating webhook on loopback for the unit's ConfigMaps and
// Deployments. A nil answer makes the call fail. It returns once it is being called.
func (u *unit) webhook(answer func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse) {
	u.t.Helper()
	var called atomic.Bool
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			return
		}
		if review.Request.Name == "probe" {
			called.Store(true)
			review.Response = allow("")
		} else if review.Response = answer(review.Request); review.Response == nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		review.Response.UID = review.Request.UID
		_ = json.NewEncoder(w).Encode(review)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{u.cluster.CA.Issue("webhook", "127.0.0.1").TLS()}}
	server.StartTLS()
	u.t.Cleanup(server.Close)
	u.applyAs("operator", fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
- name: legacy.example.com
  clientConfig: {url: %q, caBundle: %s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
  rules: [{operations: [CREATE, UPDATE], apiGroups: ["", apps], apiVersions: [v1], resources: [configmaps, deployments]}]
  sideEffects: None
  admissionReviewVersions: [v1]`, server.URL, base64.StdEncoding.EncodeToString(u.cluster.CA.Cert)))
	u.await("the webhook is called", func() bool {
		u.pipe(configMap("probe", ""), "create", "--dry-run=server")
		return called.Load()
	})
}

func allow(patch string) *admissionv1.AdmissionResponse {
	if patch == "" {
		return &admissionv1.AdmissionResponse{Allowed: true}
	}
	return &admissionv1.AdmissionResponse{Allowed: true, Patch: []byte(patch), PatchType: new(admissionv1.PatchTypeJSONPatch)}
}

func TestWebhookThatRefusesDryRunsIsNamedAndCanBeSkipped(t *testing.T) {
	u := serialUnit(t)
	u.webhook(func(request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		return &admissionv1.AdmissionResponse{Allowed: !*request.DryRun, Result: &metav1.Status{Message: "does not support dry run"}}
	})
	u.set(configMap("a", "k: v"))
	u.wantText(u.run(1, "sync"), "legacy.example.com", "gitopsctl.io/dry-run: skip")

	u.sync(annotated(configMap("a", "k: v"), "gitopsctl.io/dry-run: skip"))
	u.sync(annotated(configMap("a", "k2: v"), "gitopsctl.io/dry-run: skip"))
	u.want("cm/a", ".data", `{"k2":"v"}`)
	u.wantSettled()
}

func TestWebhookThatIsNotUpYetIsRetried(t *testing.T) {
	u := serialUnit(t)
	var writes atomic.Int32
	u.webhook(func(request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		if request.Name == "a" && (*request.DryRun || writes.Add(1) < 3) {
			return nil
		}
		return allow("")
	})
	u.wantText(u.sync(configMap("a", "k: v")), "failed calling webhook")
	u.want("cm/a", ".data.k", "v")
}

func TestNewMutatingWebhookEndsTheShortcut(t *testing.T) {
	u := serialUnit(t)
	u.sync(configMap("a", "k: v"))
	u.webhook(func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		return allow(`[{"op": "add", "path": "/data", "value": {"k": "v", "injected": "x"}}]`)
	})
	u.wantChanges(u.plan(0), "1 update ConfigMap/a")
}

func TestTolerationThatAdmissionAlwaysAddsIsNoDrift(t *testing.T) {
	u := serialUnit(t)
	u.webhook(func(request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		if request.Kind.Kind != "Deployment" {
			return allow("")
		}
		return allow(`[{"op": "add", "path": "/spec/template/spec/tolerations", "value": [{"key": "spot", "operator": "Exists"}]}]`)
	})
	u.sync(deployment("web", "replicas: 0,", "", ""))
	u.want("deploy/web", ".spec.template.spec.tolerations[*].key", "spot")
	u.kubectl("label", "deploy/web", "end=the-shortcut")
	u.wantSettled()
}
