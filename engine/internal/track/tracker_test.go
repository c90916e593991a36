package track_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitopsctl/gitopsctl/engine/internal/track"
	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
)

func TestSettledObjectsCostNoRequest(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	_, ref := f.deployment(f.Namespace(t), "web")
	f.setAvailable(ref, 1, 1)
	object := f.read(deploymentKind, ref.Namespace, ref.Name)

	proxy := f.Proxy(t)
	// Until its status has been steady for a while, a workload's pods are read.
	anHourOn := func() time.Time { return time.Now().Add(time.Hour) }
	tracker := track.New(t.Context(), must(cluster.Connect(proxy.Config)), health.NewRegistry(), anHourOn)
	tracker.Track(object)
	tracker.Close()
	once := track.Assess(t.Context(), must(cluster.Connect(proxy.Config)), health.NewRegistry(), anHourOn(), []*cluster.Object{object, nil})

	if tracker.Result(ref).Status != health.Healthy || once[0].Status != health.Healthy || once[1].Status != health.Missing {
		t.Errorf("tracked %+v, assessed %+v", tracker.Result(ref), once)
	}
	if requests := proxy.Requests(); len(requests) > 0 {
		t.Errorf("requests: %v", requests)
	}
}

func TestAnOlderGenerationIsNeverJudged(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	namespace := f.Namespace(t)
	// The watch starts from this object, so it replays web's healthy first generation.
	first, firstRef := f.deployment(namespace, "first")
	_, ref := f.deployment(namespace, "web")
	f.setAvailable(ref, 1, 1)
	must(f.Client.AppsV1().Deployments(namespace).Patch(t.Context(), "web", types.MergePatchType, []byte(`{"spec":{"minReadySeconds":1}}`), metav1.PatchOptions{}))

	tracker := f.tracker(f.Config)
	tracker.Track(f.read(deploymentKind, namespace, "web"))
	tracker.Track(first)
	f.setAvailable(firstRef, 1, 1)
	f.await(tracker, firstRef, health.Healthy, "")
	if got := tracker.Result(ref); got.Reason != "NotObserved" {
		t.Fatalf("before its controller acts, web is %+v", got)
	}
	f.setAvailable(ref, 2, 1)
	f.await(tracker, ref, health.Healthy, "")
	f.setAvailable(ref, 2, 0)
	f.await(tracker, ref, health.Progressing, "0 of 1 pods are available")
}

func TestRepliesMayComeLateAndOutOfOrder(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	namespace := f.Namespace(t)
	before, beforeRef := f.deployment(namespace, "before")
	f.setAvailable(beforeRef, 1, 1)
	first, firstRef := f.deployment(namespace, "first")
	after, afterRef := f.deployment(namespace, "after")
	f.setAvailable(afterRef, 1, 1)
	f.setAvailable(firstRef, 1, 1)

	tracker := f.tracker(f.Config)
	tracker.Track(first)
	f.await(tracker, firstRef, health.Healthy, "")
	tracker.Track(after) // The watch has passed its change.
	f.await(tracker, afterRef, health.Healthy, "")
	tracker.Track(before) // The watch began after its change.
	f.await(tracker, beforeRef, health.Healthy, "")
}

func TestDeletionAndReplacementAreFinal(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]sandbox.Fault{"watched": nil, "listed": sandbox.ExpireWatch} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t)
			namespace := f.Namespace(t)
			deleted, deletedRef := f.deployment(namespace, "deleted")
			replaced, replacedRef := f.deployment(namespace, "replaced")
			f.remove(deletedRef)
			f.remove(replacedRef)
			f.createDeployment(namespace, "replaced")
			f.setAvailable(replacedRef, 1, 1)

			proxy := f.Proxy(t)
			proxy.Intercept(onWatch(fault))
			tracker := f.tracker(proxy.Config)
			tracker.Track(deleted)
			tracker.Track(replaced)
			if !f.await(tracker, deletedRef, health.Missing, "was deleted").Final ||
				!f.await(tracker, replacedRef, health.Missing, "created another").Final {
				t.Error("waiting would go on")
			}
		})
	}
}

func TestFollowWaitsForAnObjectToAppear(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	ref := plan.Ref{Group: "apps", Kind: "Deployment", Namespace: f.Namespace(t), Name: "web"}
	tracker := f.tracker(f.Config)
	tracker.Follow(ref, health.Result{Status: health.Unknown})
	if f.await(tracker, ref, health.Missing, "does not exist").Final {
		t.Error("it may yet be created")
	}
	f.createDeployment(ref.Namespace, ref.Name)
	f.setAvailable(ref, 1, 1)
	f.await(tracker, ref, health.Healthy, "")
}

func TestAJobKeepsItsOutcomeOnceDeleted(t *testing.T) {
	t.Parallel()
	garbled := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { fmt.Fprint(w, `{"type":`) }
	for name, fault := range map[string]sandbox.Fault{"expired": sandbox.ExpireWatch, "broken off": garbled} {
		t.Run(name, func(t *testing.T) { testJobOutcome(t, fault) })
	}
}

func testJobOutcome(t *testing.T, fault sandbox.Fault) {
	f := setUp(t)
	namespace := f.Namespace(t)
	jobs := f.Client.BatchV1().Jobs(namespace)
	create := func(name string) *cluster.Object {
		spec := batchv1.JobSpec{Template: *template.DeepCopy()}
		spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
		must(jobs.Create(t.Context(), &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{}))
		return f.read(jobKind, namespace, name)
	}
	old, brief := create("old"), create("brief")
	const done = `{"status":{"startTime":"2026-01-01T00:00:00Z","completionTime":"2026-01-01T00:00:01Z","succeeded":1,
		"conditions":[{"type":"SuccessCriteriaMet","status":"True"},{"type":"Complete","status":"True"}]}}`
	must(jobs.Patch(t.Context(), "brief", types.MergePatchType, []byte(done), metav1.PatchOptions{}, "status"))
	if err := jobs.Delete(t.Context(), "brief", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}); err != nil {
		t.Fatal(err)
	}

	// The shared watch fails at its first revision, and a list no longer shows the Job.
	proxy := f.Proxy(t)
	proxy.Intercept(func(r sandbox.Request) sandbox.Fault {
		if r.Verb == "watch" && r.URL.Query().Get("resourceVersion") == old.Content().GetResourceVersion() {
			return fault
		}
		return nil
	})
	tracker := f.tracker(proxy.Config)
	tracker.Track(old)
	tracker.Track(brief)
	f.await(tracker, plan.RefOf(brief.Content()), health.Healthy, "completed")

	// Once a later change has been seen, so has the deletion.
	must(jobs.Patch(t.Context(), "old", types.MergePatchType, []byte(done), metav1.PatchOptions{}, "status"))
	f.await(tracker, plan.RefOf(old.Content()), health.Healthy, "completed")
	if got := tracker.Result(plan.RefOf(brief.Content())); got.Status != health.Healthy {
		t.Errorf("after its deletion: %+v", got)
	}
}

func TestTwoThousandDeploymentsShareAFewRequests(t *testing.T) {
	f := setUp(t)
	var namespaces []string
	for range 20 {
		namespaces = append(namespaces, f.Namespace(t))
	}
	refs := make([]plan.Ref, 2000)
	for i := range refs {
		refs[i] = plan.Ref{Group: "apps", Kind: "Deployment", Namespace: namespaces[i%len(namespaces)], Name: fmt.Sprint("web-", i)}
	}
	each := func(do func(plan.Ref)) {
		var group errgroup.Group
		group.SetLimit(16)
		for _, ref := range refs {
			group.Go(func() error { do(ref); return nil })
		}
		_ = group.Wait() // No task returns an error.
	}

	proxy := f.Proxy(t)
	tracker := f.tracker(proxy.Config)
	each(func(ref plan.Ref) {
		object, _ := f.deployment(ref.Namespace, ref.Name)
		tracker.Track(object)
	})
	each(func(ref plan.Ref) { f.setAvailable(ref, 1, 1) })
	for _, ref := range refs {
		f.await(tracker, ref, health.Healthy, "")
	}
	requests := count(proxy, func(r sandbox.Request) bool { return r.Resource != "" })
	t.Logf("%d requests", requests)
	// Deployments, ReplicaSets, pods and events each have up to four scopes, and a scope costs up to three requests.
	if requests > 48 {
		t.Errorf("%d requests: %v", requests, proxy.Requests())
	}
}
