package updater

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gitopsctl/gitopsctl/internal/sandbox"
)

const (
	behaviorAnnotation = "sandbox.gitopsctl.io/behavior"
	pullError          = "image-pull-error"
	registryName       = "registry.sandbox.gitopsctl.io"
	probeName          = "registry-probe"
)

// Registry makes image pulls fail on some nodes. It is a webhook on pod bindings, because that is the only moment
// at which a pod has a node and has not started. The API server copies a binding's annotations to the pod, where
// kwok reads them.
type Registry struct {
	sandbox *sandbox.Sandbox
	server  *httptest.Server
	refuses func(node, image string) bool
	probed  chan struct{}
}

// StartRegistry starts the webhook, and returns once it is active. Pulls then fail wherever refuses returns true.
func StartRegistry(ctx context.Context, s *sandbox.Sandbox, refuses func(node, image string) bool) (*Registry, error) {
	r := &Registry{sandbox: s, refuses: refuses, probed: make(chan struct{}, 1)}
	r.server = httptest.NewUnstartedServer(http.HandlerFunc(r.review))
	r.server.TLS = &tls.Config{Certificates: []tls.Certificate{s.CA.Issue(registryName, "127.0.0.1").TLS()}}
	r.server.StartTLS()
	_, err := s.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(ctx, r.configuration(), metav1.CreateOptions{})
	if err == nil {
		err = r.awaitActive(ctx)
	}
	if err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

// Stop lets every image pull again.
func (r *Registry) Stop() {
	// This fails only if the sandbox has already gone.
	_ = r.sandbox.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(context.Background(), registryName, metav1.DeleteOptions{})
	r.server.Close()
}

func (r *Registry) configuration() *registrationv1.MutatingWebhookConfiguration {
	return &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: registryName},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name:                    registryName,
			ClientConfig:            registrationv1.WebhookClientConfig{URL: &r.server.URL, CABundle: r.sandbox.CA.Cert},
			AdmissionReviewVersions: []string{"v1"},
			SideEffects:             new(registrationv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(30)),
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/binding"}},
			}},
		}},
	}
}

// awaitActive tries to bind a pod that does not exist, until the webhook is called.
func (r *Registry) awaitActive(ctx context.Context) error {
	probe := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: probeName}, Target: corev1.ObjectReference{Name: probeName}}
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, waitTimeout, true, func(ctx context.Context) (bool, error) {
		_ = r.sandbox.Client.CoreV1().Pods(metav1.NamespaceDefault).Bind(ctx, probe, metav1.CreateOptions{})
		return len(r.probed) > 0, nil
	})
}

func (r *Registry) review(w http.ResponseWriter, request *http.Request) {
	var review admissionv1.AdmissionReview
	var binding corev1.Binding
	if json.NewDecoder(request.Body).Decode(&review) != nil || review.Request == nil || json.Unmarshal(review.Request.Object.Raw, &binding) != nil {
		http.Error(w, "expected the review of a binding", http.StatusBadRequest)
		return
	}
	select {
	case r.probed <- struct{}{}:
	default:
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	// The binding of a pod that cannot be read is refused, and the scheduler tries again.
	pod, err := r.sandbox.Client.CoreV1().Pods(review.Request.Namespace).Get(request.Context(), review.Request.Name, metav1.GetOptions{})
	if err != nil {
		review.Response.Allowed = false
	} else if slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return r.refuses(binding.Target.Name, c.Image) }) {
		review.Response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		review.Response.Patch = []byte(`[{"op":"add","path":"/metadata/annotations","value":{"` + behaviorAnnotation + `":"` + pullError + `"}}]`)
	}
	review.Request = nil
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // the API server reports a broken reply
}
