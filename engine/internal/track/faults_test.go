package track_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/gitopsctl/gitopsctl/engine/plan"
	"github.com/gitopsctl/gitopsctl/health"
	"github.com/gitopsctl/gitopsctl/internal/cluster"
	"github.com/gitopsctl/gitopsctl/internal/sandbox"
	"github.com/gitopsctl/gitopsctl/internal/sandbox/sandboxtest"
)

func onWatch(fault sandbox.Fault) sandbox.Interceptor {
	return func(r sandbox.Request) sandbox.Fault {
		if r.Verb == "watch" {
			return fault
		}
		return nil
	}
}

func TestAChangeIsNotLostWithAnExpiredWatch(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	object, ref := f.deployment(f.Namespace(t), "web")
	proxy := f.Proxy(t)
	tracker := f.tracker(proxy.Config)
	tracker.Track(object)
	f.awaitWatch(proxy)

	proxy.Intercept(onWatch(sandbox.ExpireWatch))
	proxy.DropConnections()
	f.setAvailable(ref, 1, 0)
	f.await(tracker, ref, health.Progressing, "0 of 1")

	proxy.Intercept(nil)
	proxy.Reset()
	f.awaitWatch(proxy)
	f.setAvailable(ref, 1, 1)
	f.await(tracker, ref, health.Healthy, "")
}

func TestAFailingServerMakesAnObjectUnknownAndNotMissing(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	object, ref := f.deployment(f.Namespace(t), "web")
	proxy := f.Proxy(t)
	proxy.Intercept(func(sandbox.Request) sandbox.Fault { return sandbox.Refuse(http.StatusServiceUnavailable) })
	tracker := f.tracker(proxy.Config)
	tracker.Track(object)
	f.await(tracker, ref, health.Unknown, "cannot be read")
	proxy.Intercept(nil)
	f.await(tracker, ref, health.Progressing, "")
}

func TestTrackingSurvivesARestartOfTheAPIServer(t *testing.T) {
	t.Parallel()
	c := sandboxtest.New(t, sandbox.Options{NoControllers: true})
	f := fixture{Cluster: c, t: t, client: must(cluster.Connect(c.Config))}
	object, ref := f.deployment(f.Namespace(t), "web")
	tracker := f.tracker(f.Config)
	tracker.Track(object)
	f.setAvailable(ref, 1, 0)
	f.await(tracker, ref, health.Progressing, "0 of 1")

	f.StopAPIServer()
	f.await(tracker, ref, health.Unknown, "cannot be read")
	if err := f.StartAPIServer(t.Context()); err != nil {
		t.Fatal(err)
	}
	f.setAvailable(ref, 1, 1)
	f.await(tracker, ref, health.Healthy, "")
}

const grant = `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [apps], resources: [deployments], verbs: [%s]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: tenant, namespace: %s}]
`

func TestAUserWithFewRightsIsServed(t *testing.T) {
	t.Parallel()
	for _, verbs := range []string{"get, list, watch", "get, list", "get"} {
		t.Run(verbs, func(t *testing.T) {
			t.Parallel()
			f := setUp(t)
			home := f.Namespace(t)
			f.Kubectl(t, "create", "serviceaccount", "tenant", "-n", home)
			_, config := f.As(t, home, "tenant")
			tracker := f.tracker(config)

			// Enough namespaces to try a cluster-wide watch.
			var refs []plan.Ref
			for range 5 {
				object, ref := f.deployment(f.Namespace(t), "web")
				f.Apply(t, fmt.Sprintf(grant, verbs, home), "-n", ref.Namespace)
				tracker.Track(object)
				f.setAvailable(ref, 1, 0)
				refs = append(refs, ref)
			}
			for _, ref := range refs {
				f.await(tracker, ref, health.Progressing, "0 of 1 pods are available; not checked: its pods (forbidden to this user)")
				f.setAvailable(ref, 1, 1)
			}
			for _, ref := range refs {
				f.await(tracker, ref, health.Healthy, "")
			}
		})
	}
}
