package track_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/gitopsctl/gitopsctl/engine/internal/track"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

// No controller runs, so each test decides exactly when a status changes.
func TestMain(m *testing.M) { sandboxtest.MainWith(m, sandbox.Options{NoControllers: true}) }

var (
	deploymentKind = appsv1.SchemeGroupVersion.WithKind("Deployment")
	jobKind        = batchv1.SchemeGroupVersion.WithKind("Job")
)

type fixture struct {
	*sandboxtest.Cluster
	t      *testing.T
	client *cluster.Client
}

func setUp(t *testing.T) fixture {
	t.Helper()
	c := sandboxtest.Shared(t)
	return fixture{Cluster: c, t: t, client: must(cluster.Connect(c.Config))}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f fixture) tracker(config *rest.Config) *track.Tracker {
	tracker := track.New(f.t.Context(), must(cluster.Connect(config)), health.NewRegistry(), time.Now)
	f.t.Cleanup(tracker.Close)
	return tracker
}

func (f fixture) read(kind schema.GroupVersionKind, namespace, name string) *cluster.Object {
	return must(f.client.Object(f.t.Context(), must(f.client.Resource(f.t.Context(), kind)), namespace, name))
}

var template = corev1.PodTemplateSpec{
	ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}},
	Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "web", Image: "web", ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}}},
	}}},
}

func (f fixture) createDeployment(namespace, name string) {
	must(f.Client.AppsV1().Deployments(namespace).Create(f.t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}, metav1.CreateOptions{}))
}

func (f fixture) deployment(namespace, name string) (*cluster.Object, plan.Ref) {
	f.createDeployment(namespace, name)
	object := f.read(deploymentKind, namespace, name)
	return object, plan.RefOf(object.Content())
}

func (f fixture) setAvailable(ref plan.Ref, generation, available int) {
	patch := fmt.Sprintf(`{"status":{"observedGeneration":%d,"replicas":1,"updatedReplicas":1,"readyReplicas":%d,"availableReplicas":%[2]d}}`, generation, available)
	must(f.Client.AppsV1().Deployments(ref.Namespace).Patch(f.t.Context(), ref.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status"))
}

func (f fixture) remove(ref plan.Ref) {
	if err := f.Client.AppsV1().Deployments(ref.Namespace).Delete(f.t.Context(), ref.Name, metav1.DeleteOptions{}); err != nil {
		f.t.Fatal(err)
	}
}

// await wakes only on Changed, so that a lost signal fails the test.
func (f fixture) await(tracker *track.Tracker, ref plan.Ref, status health.Status, message string) health.Result {
	f.t.Helper()
	deadline := time.After(2 * time.Minute)
	for {
		got := tracker.Result(ref)
		if got.Status == status && strings.Contains(got.Message, message) {
			return got
		}
		select {
		case <-tracker.Changed():
		case <-deadline:
			f.t.Fatalf("%s is %+v; want %s with %q", ref, got, status, message)
		}
	}
}

func (f fixture) awaitWatch(proxy *sandbox.Proxy) {
	f.t.Helper()
	sandboxtest.Eventually(f.t, "a watch", func() error {
		if count(proxy, func(r sandbox.Request) bool { return r.Verb == "watch" }) == 0 {
			return fmt.Errorf("requests: %v", proxy.Requests())
		}
		return nil
	})
}

func count(proxy *sandbox.Proxy, match func(sandbox.Request) bool) (n int) {
	for _, request := range proxy.Requests() {
		if match(request) {
			n++
		}
	}
	return n
}
